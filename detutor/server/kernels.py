"""Jupyter kernel managers that run kernels in the pool's preloaded processes."""

import asyncio
import math
import time
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty
from typing import Any

import zmq
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.provisioning import LocalProvisioner
from jupyter_server.services.kernels.kernelmanager import (
    AsyncMappingKernelManager,
    ServerKernelManager,
)

_kernel_process: ContextVar[Any] = ContextVar("kernel_process")


class NativeKernelSpecManager(KernelSpecManager):
    """Offers only the Python that runs detutor, and ignores installed kernel specs."""

    def _kernel_dirs_default(self) -> list[str]:
        return []


class PooledProvisioner(LocalProvisioner):
    """Starts a kernel in a pooled process. It has no state to save, so shutdown kills it."""

    process: Any = None

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        manager: Any = self.parent
        # Some keys are Voilà's enums, and unpickling those would import Voilà in the kernel.
        environment = {str(name): value for name, value in options["env"].items()}
        self.process = _kernel_process.get()
        self.process.pipe.send((manager.connection_file, environment))
        self.pid = self.process.pid
        return self.connection_info

    async def poll(self) -> int | None:
        return self.process.exitcode if self.process else 0

    async def wait(self) -> int | None:
        while (exit_code := await self.poll()) is None:
            await asyncio.sleep(0.02)
        self.process = None
        return exit_code

    async def send_signal(self, signum: int) -> None:
        pass

    async def kill(self, restart: bool = False) -> None:
        if self.process:
            self.process.kill()

    terminate = kill


class LoadingClient(AsyncKernelClient):
    """The client through which Voilà executes a notebook."""

    def start_channels(self, *_: bool, **__: bool) -> None:
        # The sockets connect before the kernel has bound its ports, and would retry after 100 ms.
        self.context.setsockopt(zmq.RECONNECT_IVL, 20)
        super().start_channels(hb=False)  # the manager polls the process instead

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """As the inherited method, without its final wait for 0.2 s of silence on IOPub."""
        deadline = time.monotonic() + (timeout or math.inf)
        while await self.is_alive() and time.monotonic() < deadline:
            self.kernel_info()
            with suppress(Empty):
                await self.shell_channel.get_msg(timeout=1)
                await self.iopub_channel.get_msg(timeout=0.05)  # proves that it is subscribed
                return
        raise RuntimeError(f"the kernel died, or did not start within {timeout} s")


class SingleKernelManager(ServerKernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.client_factory = LoadingClient
        self.autorestart = False  # a new kernel would not have the page's widgets
        self.provisioner = PooledProvisioner(parent=self, kernel_spec=self.kernel_spec)


class PooledKernelManager(AsyncMappingKernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_manager_class=f"{__name__}.SingleKernelManager", **options)
        # ZeroMQ's default of 1,023 sockets would run out at about 150 sessions.
        self.context.set(zmq.MAX_SOCKETS, self.context.get(zmq.SOCKET_LIMIT))

    async def start_kernel_in_process(
        self, process: Any, kernel_id: str, options: dict[str, Any]
    ) -> Any:
        _kernel_process.set(process)
        await self.start_kernel(kernel_id=kernel_id, **options)
        return self.get_kernel(kernel_id)

    async def shutdown_all(self, now: bool = True) -> None:  # type: ignore[override]
        await super().shutdown_all(now=True)
