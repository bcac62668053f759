"""The least that an MCP server on the official Python package can be: one tool, and no rig."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("peer")


@server.tool()
def rig_status() -> str:
    """Answers at once."""
    return "ok"


server.run()
