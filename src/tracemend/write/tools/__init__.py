"""Links, written back for requirement tools. One module a tool."""
