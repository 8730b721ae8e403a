"""Adds the command filch-origin to gdb. docs/how-to/debugging.md shows its use.

What describes a branch of a join, or a loop, is a local variable of the thread that made the call.
So the stack that holds that variable tells which thread it was.
"""

from collections.abc import Iterator

import gdb

# The headers' templates take these by reference, so the program's own debug information has them.
DESCRIPTIONS = {"filch::detail::job", "filch::detail::loop_spec"}


def frames_from(frame: gdb.Frame | None) -> Iterator[gdb.Frame]:
    while frame is not None:
        yield frame
        frame = frame.older()


def descriptions(frame: gdb.Frame) -> Iterator[int]:
    """The addresses of the descriptions that were passed to this frame's function."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:  # The frame has no debug information.
        return
    while block is not None and block.function is None:
        block = block.superblock
    for symbol in block or ():
        kind = symbol.type
        if not symbol.is_argument or kind is None or kind.code != gdb.TYPE_CODE_REF:
            continue
        value = symbol.value(frame)
        if kind.target().tag not in DESCRIPTIONS or value.is_optimized_out:
            continue
        if (address := value.referenced_value().address) is not None:
            yield int(address)


def frame_holding(address: int, thread: gdb.InferiorThread) -> gdb.Frame | None:
    """Switches to the thread. Stacks grow downwards, so a frame ends where its caller's begins."""
    thread.switch()
    for frame in frames_from(gdb.newest_frame()):
        caller = frame.older()
        if caller and int(frame.read_register("sp")) <= address < int(caller.read_register("sp")):
            return frame
    return None


def is_in_filch(frame: gdb.Frame) -> bool:
    """gdb does not qualify the name of a lambda, so the file is needed too."""
    source = frame.find_sal().symtab
    in_header = source is not None and "include/filch/" in source.filename
    return in_header or (frame.name() or "").startswith("filch::")


def caller_of_filch(frame: gdb.Frame) -> gdb.Frame:
    return next((outer for outer in frames_from(frame) if not is_in_filch(outer)), frame)


class Origin(gdb.Command):
    """Go to the join or loop, on another thread, that the selected frame is working for.

    Repeat it to follow a chain of steals.
    """

    def __init__(self) -> None:
        super().__init__("filch-origin", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        thief = gdb.selected_thread()
        if thief is None:
            raise gdb.GdbError("The program is not running.")
        start = gdb.selected_frame()
        others = [thread for thread in thief.inferior.threads() if thread != thief]
        for address in [found for frame in frames_from(start) for found in descriptions(frame)]:
            for thread in others:
                if frame := frame_holding(address, thread):
                    caller_of_filch(frame).select()
                    print(f'This work came from thread {thread.num} "{thread.name}":')
                    gdb.execute("frame")
                    return
        thief.switch()
        start.select()
        raise gdb.GdbError(
            "No join or loop of another thread is on this stack, or its debug information is"
            " missing. Build the program with -g, and without optimization."
        )


Origin()
