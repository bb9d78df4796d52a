// What the browser makes of a receipt by itself: its sentence and its checks.
import { useEffect, useState } from 'react';
import { isJsonObject, type JsonObject, parseJson } from '../../src/core/operation/index.js';
import type { Receipt } from '../../src/core/pure.js';
import { type ReceiptReport, verifyReceipt } from '../../src/verify/receipt.js';
import { sentenceFor } from '../../src/verify/sentence.js';

export function valuesOf({ disclosure }: Receipt): JsonObject | undefined {
  try {
    const values = disclosure && parseJson(disclosure.values, Infinity);
    return isJsonObject(values) ? values : undefined;
  } catch {
    return undefined;
  }
}

export function sentenceOf(receipt: Receipt, names?: Readonly<Record<string, string>>): string {
  try {
    return sentenceFor(receipt.body, valuesOf(receipt), names);
  } catch {
    return 'This receipt is malformed.';
  }
}

const waiting = new Set<() => void>();
const slice = 20;

/** Signatures take milliseconds each, so they are checked in slices, between which the page can draw. */
function work(): void {
  const started = performance.now();
  for (const check of waiting) {
    if (performance.now() - started > slice) return void setTimeout(work);
    waiting.delete(check);
    check();
  }
}

/** Undefined until this very receipt has been checked. */
export function useReport(receipt: Receipt, notary: string): ReceiptReport | undefined {
  const [checked, setChecked] = useState<{ receipt: Receipt; report: ReceiptReport }>();
  useEffect(() => {
    const check = (): void => setChecked({ receipt, report: verifyReceipt(receipt, notary) });
    if (waiting.size === 0) setTimeout(work);
    waiting.add(check);
    return () => void waiting.delete(check);
  }, [receipt, notary]);
  return checked?.receipt === receipt ? checked.report : undefined;
}
