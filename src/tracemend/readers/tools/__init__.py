"""The files of requirement tools. One module a tool."""
