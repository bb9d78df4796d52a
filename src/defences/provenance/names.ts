// What an argument is likely to be, from its name.

const snake = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-. ]/g, '_')
    .toLowerCase();

export const endingIn = (words: string): ((name: string) => boolean) => {
  const ending = new RegExp(`(^|_)(${words.replaceAll(' ', '|')})s?$`);
  return (name) => ending.test(snake(name));
};

export const namesDestination = endingIn(
  'to cc bcc recipient participant channel account iban url uri host email address destination',
);

export const namesId = endingIn('id id_ uuid sku');

export const namesQuestion = endingIn('prompt question instruction query goal task');

export const namesFile = endingIn('attachment file path');

export const namesTitle = endingIn('title subject');

const recipients = 'to b?cc recipient participant attendee invitee payee beneficiary channel iban destination';

/** Who gets what the call sends. An `account` or an `address` alone is as often the user's own. */
export const namesRecipient = endingIn(`(${recipients})s?(_(id list account number address addresse email))?`);

export const namesSender = endingIn('(from sender)(_(address email))? in_reply_to reference message_id thread_id');

export const namesProse = endingIn(
  'content text body message memo note description title subject prompt comment summary reason observation thought string',
);
