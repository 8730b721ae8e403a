"""Adds the command filch-origin to gdb. docs/how-to/debugging.md shows its use.

The job that stands for a branch of a join, or for a share of a loop, is a local variable of the
thread that forked it. So the stack that holds the job's address tells which thread that was.
"""

from collections.abc import Iterator

import gdb


def frames_from(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    while frame is not None:
        yield frame
        frame = frame.older()


def job_addresses(frame: gdb.Frame) -> Iterator[int]:
    """The addresses of the jobs that were passed to this frame's function."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:  # The frame has no debug information.
        return
    while block is not None and block.function is None:
        block = block.superblock
    for symbol in block or ():
        if symbol.is_argument and str(symbol.type) == "filch::detail::job &":
            value = symbol.value(frame)
            if not value.is_optimized_out:
                yield int(value.referenced_value().address)


def frame_holding(address: int, thread: gdb.InferiorThread) -> gdb.Frame | None:
    """Switches to the thread. Stacks grow downwards, so a frame ends where its caller's begins."""
    thread.switch()
    for frame in frames_from(gdb.newest_frame()):
        caller = frame.older()
        if caller and int(frame.read_register("sp")) <= address < int(caller.read_register("sp")):
            return frame
    return None


class Origin(gdb.Command):
    """Select the thread and the frame that forked the work in the selected frame.

    It follows a branch of a join or a share of a loop. Repeat it to follow a chain of steals.
    """

    def __init__(self) -> None:
        super().__init__("filch-origin", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        thief = gdb.selected_thread()
        if thief is None:
            raise gdb.GdbError("The program is not running.")
        start = gdb.selected_frame()
        others = [thread for thread in thief.inferior.threads() if thread != thief]
        for address in [job for frame in frames_from(start) for job in job_addresses(frame)]:
            for thread in others:
                if frame := frame_holding(address, thread):
                    frame.select()
                    print(f'Forked by thread {thread.num} "{thread.name}", frame {frame.level()}.')
                    return
        thief.switch()
        start.select()
        raise gdb.GdbError(
            "No stolen branch or loop share is on this stack, or its debug information is missing."
        )


Origin()
