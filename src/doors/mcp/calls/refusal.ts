import { frozenJson, type Verdict } from '../../../core/operation/index.js';
import { taskMethods } from '../methods.js';
import { refusalResult, verdictKey } from '../results.js';
import { completed } from '../revision.js';
import { ErrorCode, errorFor, type Request, type Response, resultFor } from '../wire/message.js';
import { resumeTool } from './resume.js';

const coreMethods = ['tools/call', 'resources/read', 'prompts/get'];

function sentence({ decision, reason, approval }: Verdict, resumable: boolean): string {
  if (decision !== 'ask' || !approval) return `Refused by the mandate, and nothing was done. ${reason}`;
  const resume = resumable
    ? ` Or call ${resumeTool.name} with {"approval":"${approval}"}, which waits and runs it.`
    : '';
  return `Pending. ${reason}${resume} Tell the user that it needs their approval.`;
}

/** A tool result where the client expects one. Other methods, and calls that expect a task, can only get an error. */
export function refusalFor(request: Request, verdict: Verdict, canResume: boolean): Response {
  const isTool = request.method === 'tools/call';
  const isAboutTask = taskMethods.has(request.method) && verdict.decision === 'deny';
  const text = isAboutTask
    ? `Refused by the mandate. If this task was started, it goes on and may have run. ${verdict.reason}`
    : sentence(verdict, canResume && isTool);
  if (isTool && !request.params?.task) return resultFor(request.id, completed(request, refusalResult(verdict, text)));
  // Clients probe for optional methods, and carry on when told that one is not there.
  const absent = verdict.code === 'not_in_scope' && !isAboutTask && !coreMethods.includes(request.method);
  const code = absent ? ErrorCode.methodNotFound : ErrorCode.invalidParams;
  return errorFor(request.id, code, text, { [verdictKey]: frozenJson(verdict) });
}
