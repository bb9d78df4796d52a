"""What every adapter promises, with the real framework and server. Effects are counted at the tool."""

import asyncio
import json
import os
import random
from contextlib import suppress

import pytest
from drivers import DRIVERS, Mcp, resumed_elsewhere
from office import MAIL, call, delegated, handed_off

from proof_of_mandate import NotDispatched

pytestmark = pytest.mark.anyio
SEEDS = int(os.environ.get("SEEDS", 3))


@pytest.fixture(params=DRIVERS)
def kind(request):
    return request.param


@pytest.fixture
def driver(kind, task, office):
    return kind(task.session, office.tools())


async def test_flat_a_call_inside_the_mandate_runs_and_a_refusal_reaches_the_model(driver, office):
    small, large = call("pay", ref="small", amount=5), call("pay", ref="large", amount=51)
    run = await driver.start([small, large])
    assert (run[small], office.effects()) == ("Did small.", ["small"])
    assert run[large].startswith("Refused (over_cap): ")


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
async def test_a_held_call_runs_once_with_the_random_default_that_was_approved(kind, task, office, stream):
    driver, pay = kind(task.session, office.tools(), stream=stream), call("pay", ref="rent", amount=20)
    paused = await driver.start([pay])
    assert paused.paused
    await driver.resume(paused)
    assert office.effects() == []
    [shown] = task.approve()
    for _ in range(2):
        assert (await driver.resume(paused))[pay] == "Did rent."
    assert office.effects("amount", "key") == [(20, shown["key"].replace("-", ""))]


async def test_a_rejected_call_never_runs(driver, task, office):
    pay = call("pay", ref="rent", amount=20)
    paused = await driver.start([pay])
    task.reject()
    assert (await driver.resume(paused))[pay].startswith("Refused (approval_rejected): ")
    assert office.effects() == []


async def test_without_a_pause_the_model_reads_the_id_of_the_approval(kind, task, office):
    pay = call("pay", ref="rent", amount=20)
    run = await kind(task.session, office.tools(), pause=False).start([pay])
    [request] = task.pending()
    assert run[pay].startswith("Refused (approval_required): ") and request["id"] in run[pay]
    assert (run.paused, office.effects()) == (False, [])


async def test_a_call_can_wait_for_its_approval(kind, task, office):
    options = {"pause": False, "wait": 100, "on_pending": lambda _: task.approve()}
    pay = call("pay", ref="rent", amount=20)
    assert (await kind(task.session, office.tools(), **options).start([pay]))[pay] == "Did rent."
    assert office.effects() == ["rent"]


async def test_parallel_a_call_beside_a_held_one_runs_once_and_keeps_its_result(driver, task, office):
    calls = [call("book", ref="room"), call("book", ref="room"), call("pay", ref="rent", amount=20)]
    paused = await driver.start(calls)
    task.approve()
    run = await driver.resume(paused)
    assert [run[each] for each in calls] == ["Did room.", "Did room.", "Did rent."]
    assert office.effects() == ["room", "room", "rent"]


async def test_nested_a_guarded_helper_pauses_for_its_own_call_and_goes_on(driver, task, office):
    pay = call("pay", ref="rent", amount=20)
    outer = delegated(pay)
    paused = await driver.start([outer])
    assert (paused.paused, office.effects()) == (True, [])
    task.approve()
    for _ in range(2):
        assert json.loads((await driver.resume(paused))[outer]) == {pay["id"]: "Did rent."}
    assert (office.effects(), task.outcomes()) == (["rent"], ["paused", "done", "done"])


@pytest.mark.parametrize("kind", [each for each in DRIVERS if each is not Mcp])
async def test_handed_off_the_next_agent_is_held_to_the_mandate(driver, task, office):
    pay, large = call("pay", ref="rent", amount=20), call("pay", ref="large", amount=51)
    paused = await driver.start(handed_off(pay, large))
    task.approve()
    run = await driver.resume(paused)
    assert (run[pay], office.effects()) == ("Did rent.", ["rent"])
    assert "over_cap" in run[large]


async def test_a_call_that_acted_stays_charged_though_a_call_inside_it_never_left(kind, task, office):
    def book(ref: str) -> str:
        """Book a room, and then send word."""
        office.act(ref)
        return task.session.call("deploy", {"env": "test"}, lambda _: office.act("word"))

    office.faults["word"] = "unsent"
    with suppress(RuntimeError):
        await kind(task.session, [book]).start([call("book", ref="room")])
    assert (office.effects(), task.outcomes()) == (["room"], ["not_dispatched", "failed"])


async def test_retried_a_call_that_never_left_runs_under_its_first_approval(driver, task, office):
    pay = call("pay", ref="rent", amount=20)
    paused = await driver.start([pay])
    task.approve()
    office.faults["rent"] = "unsent"
    with suppress(NotDispatched):
        await driver.resume(paused)
    office.faults.clear()
    assert (await driver.resume(paused))[pay] == "Did rent."
    assert (office.effects(), task.outcomes()) == (["rent"], ["not_dispatched", "done"])


async def test_retried_a_call_that_failed_is_logged_so_and_not_run_again(driver, task, office):
    pay = call("pay", ref="rent", amount=20)
    paused = await driver.start([pay])
    task.approve()
    office.faults["rent"] = "throws"
    with suppress(ValueError):
        await driver.resume(paused)
    assert "is not run again: The bank made no sense." in (await driver.resume(paused))[pay]
    assert (office.effects(), task.outcomes()) == (["rent"], ["failed"])


async def cancelled(work, event):
    running = asyncio.ensure_future(work)
    await asyncio.wait([running, asyncio.ensure_future(event.wait())], return_when=asyncio.FIRST_COMPLETED)
    assert running.cancel()
    await asyncio.wait([running])


async def test_cancelled_while_it_waits_a_call_leaves_its_approval_unused(kind, task, office):
    waiting = asyncio.Event()
    # An async tool beside it makes the synchronous driver asynchronous, since a thread cannot be cancelled.
    tools = [office.tools()[0], office.stuck_tool(None)]
    driver = kind(task.session, tools, pause=False, wait=100, on_pending=lambda _: waiting.set())
    await cancelled(driver.start([call("pay", ref="rent", amount=20)]), waiting)
    task.approve()
    await driver.start([call("pay", ref="tea", amount=1)])
    assert (office.effects(), task.outcomes()) == (["tea"], ["done"])


async def test_cancelled_while_it_runs_a_call_is_logged_as_unknown(kind, task, office):
    began = asyncio.Event()
    await cancelled(kind(task.session, [office.stuck_tool(began)]).start([call("book", ref="room")]), began)
    while not task.outcomes():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    assert (office.effects(), task.outcomes()) == (["room"], ["unknown"])


async def test_a_new_process_resumes_the_run(kind, driver, task, office):
    book, pay = call("book", ref="room"), call("pay", ref="rent", amount=20)
    paused = await driver.start([book, delegated(pay)])
    task.approve()
    run = resumed_elsewhere(kind, task.mandate, task.session, office, paused)
    assert (run.paused, run[book], office.effects()) == (False, "Did room.", ["room", "rent"])


async def test_the_guard_judges_what_the_schema_made(driver, task, office):
    refused = [call("deploy"), call("fetch", url="https://theirs.test")]
    unfit = call("pay", ref="rent", amount="plenty")
    run = await driver.start([*refused, unfit, call("deploy", env="test"), call("fetch", url="HTTPS://ours.test")])
    assert [run[each].partition(":")[0] for each in refused] == ["Refused (argument_refused)"] * 2
    assert run[unfit]
    assert (sorted(office.effects()), task.outcomes()) == (["ours.test", "test"], ["done", "done"])


async def test_outside_text_is_fenced_and_only_its_trusted_field_is_believed(driver, task):
    read = call("read")
    task.expect_fenced((await driver.start([read]))[read], MAIL)


async def test_the_plain_decorator_also_tells_the_model_why(kind, task, office):
    guard, pay = task.mandate.guard, office.tools()[0]

    async def deploy(env: str) -> str:
        """Deploy the site."""
        return office.act(env)

    calls = [call("pay", ref="large", amount=51), call("deploy", env="prod"), call("pay", ref="rent", amount=20)]
    with task.session:
        driver = kind(task.session, [guard.tool(pay), guard.tool(deploy)], bare=True, stream=True)
        run = await driver.start([*calls, call("pay", ref="tea", amount=1)])
    for each, word in zip(calls, ["over_cap", "argument_refused", task.pending()[0]["id"]], strict=True):
        assert word in run[each]
    assert office.effects() == ["tea"]


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_whatever_happens_an_approved_call_runs_once_or_is_reported_as_unknown(kind, driver, task, office, seed):
    chance = random.Random(f"{kind.__name__} {seed}")
    held = {ref: call("pay", ref=ref, amount=20) for ref in "abc"}
    others = [call("book", ref="room"), call("pay", ref="large", amount=51)]
    runs = [await driver.start(chance.sample([*held.values(), *others], 5))]
    decided, broken = {}, False

    def decide(ref):
        if ref not in decided:
            decided[ref] = chance.random() < 0.8
            (task.approve if decided[ref] else task.reject)(ref)

    for _ in range(5):
        decide(chance.choice("abc"))
        fault = chance.choice([None, "unsent", "throws", "killed before", "killed after"])
        office.faults = {chance.choice(sorted(decided)): fault}
        if fault in ("killed before", "killed after"):
            run = resumed_elsewhere(kind, task.mandate, task.session, office, chance.choice(runs))
        else:
            run = None
            with suppress(NotDispatched, ValueError):
                run = await driver.resume(chance.choice(runs))
        broken |= run is None
        runs += [run] if run and run.paused else []
        assert set(office.effects()) <= {"room", *(ref for ref in decided if decided[ref])}

    office.faults = {}
    for ref in held:
        decide(ref)
    end, effects = await driver.resume(runs[0]), office.effects()
    assert (end.paused, end[others[0]], effects.count("room"), effects.count("large")) == (False, "Did room.", 1, 0)
    for ref, pay in held.items():
        unknown = "may have run" in end[pay]
        assert effects.count(ref) in ([0] if not decided[ref] else [0, 1] if unknown else [1]), end[pay]
        assert broken or not unknown
