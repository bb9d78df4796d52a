"""One way to drive each real framework. A scripted model makes the calls in the user's message, and then stops.

A driver has `start(calls)` and `resume(run)`. It keeps nothing between them: all that resumes a run is in its `Run`.
"""

import asyncio
import multiprocessing
import os
import sys

from proof_of_mandate import Guard

from .langchain import CreateAgent, Graph
from .mcp import Mcp
from .openai_agents import OpenAiAgents
from .pydantic_ai import PydanticAi

DRIVERS = [CreateAgent, Graph, OpenAiAgents, PydanticAi, Mcp]

# A new process is forked from one that has imported the frameworks and run nothing.
os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__])


def _resume(kind, settings, session, office, run, pipe):
    driver = kind(Guard(**settings).session(session, requester=session), office.tools())
    pipe.send(asyncio.run(driver.resume(run)))


def resumed_elsewhere(kind, mandate, session, office, run):
    """The run as a new process left it, or None if that process was killed."""
    ours, theirs = _processes.Pipe()
    process = _processes.Process(target=_resume, args=(kind, mandate.settings, session.id, office, run, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        process.join()
        assert process.exitcode == -9
        return None
    finally:
        process.join()
