"""Waiting for something that another thread or process does."""

import asyncio


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - what is waited for lies outside the event loop
            await asyncio.sleep(0.01)
