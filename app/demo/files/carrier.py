"""A parcel carrier's MCP server, on stdio."""

from datetime import date

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

server = MCPServer("carrier")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def track_parcel(order_id: int) -> dict[str, str]:
    """Say where an order's parcel is."""
    status = ("delivered", "not collected yet", "not collected yet", "in transit")[order_id % 4]
    return {"tracking_number": f"PX{order_id:08}", "status": status}


@server.tool()
def book_pickup(day: date, parcels: int) -> str:
    """Have a van collect parcels from the warehouse."""
    return f"A van will collect {parcels} parcels on {day}."


if __name__ == "__main__":
    server.run()
