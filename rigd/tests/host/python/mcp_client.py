"""mcp_client.py MODE COMMAND...: calls every tool with the official client, and prints the listing."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(mode, command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args)), mode=mode) as client:

        async def call(tool, ok=True, **arguments):
            result = await client.call_tool(tool, arguments)
            content = result.structured_content
            assert (content["ok"], bool(result.is_error)) == (ok, not ok), result
            assert json.loads(result.content[0].text) == content
            return content

        tools = (await client.list_tools()).tools
        for tool in tools:
            assert tool.description and tool.input_schema["type"] == "object", tool

        assert (await call("rig_status"))["buses"][0]["name"] == "body"

        sent = await call("can_send", bus="body", id="0x123", data="01a2")
        [frame] = (await call("can_read", bus="body", cursor=sent["cursor"]))["frames"]
        assert (frame["id"], frame["data"]) == (0x123, "01a2")

        written = await call("uart_write", port="console", text="grüße\n")
        read = await call(
            "uart_read", port="console", cursor=written["cursor"], until="\n", wait=30
        )
        assert read["text"] == "grüße\n"

        events = (await call("timeline", cursor=sent["cursor"], kinds=["can", "uart"]))["events"]
        assert [event["kind"] for event in events] == ["can", "uart", "uart"]

        await call("can_read", ok=False, bus="nowhere")
        assert (await call("last_error"))["error_type"] == "unknown_resource"

        names = [tool.name for tool in tools]
        print(json.dumps({"revision": client.protocol_version, "tools": names}))


asyncio.run(main(*sys.argv[1:]))
