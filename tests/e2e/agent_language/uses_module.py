"""Uses the generated module `main` as a Python program would."""

import contextlib
import io
import sys
import unittest

import main
from main import Chat, Judge, double

assert_raises = unittest.TestCase().assertRaisesRegex

with contextlib.redirect_stdout(io.StringIO()) as captured_stdout:
    assert double(10**30) == {"twice": 2 * 10**30}
    assert main.flow_double(n=2).twice == 4
    sys.stdin = io.StringIO("Ada\nBob\n")
    main.print_name()
    with assert_raises(AssertionError, r"main\.nx:7"):
        main.print_name()
assert captured_stdout.getvalue() == "doubling\ndoubling\nname? name? "

assert Chat.run("first") == "one"
assert Chat.run("second") == "two"
assert Judge.run("grade").score == 1.0

state = Chat.execute("pay it", max_tool_calls=1)
assert state.status == "waiting_approval"
with assert_raises(main.RunStopped, "cannot be continued"):
    Chat.continue_run(state, "too soon")
with assert_raises(TypeError, "decision"):
    state.approve(state.pending_calls[0].id, "yes")
state.approve(state.pending_calls[0].id)
done = Chat.execute(state=state)
assert (done.status, done.output, done.run_id) == ("completed", "settled", state.run_id)

follow_up = Chat.continue_run(done, "and then?")
assert (follow_up.output, follow_up.tool_calls, follow_up.approvals) == ("next", 0, {})
assert follow_up.metadata.parent_run_id == done.run_id
assert follow_up.config.max_tool_calls == 1

assert Chat.execute("slow", timeout=0.2).status == "timed_out"
