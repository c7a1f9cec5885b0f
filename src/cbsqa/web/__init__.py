"""The search page, the widget, the JSON API and the MCP server."""
