"""Writers that all commands share: tables, charts, HTML and text for a terminal."""
