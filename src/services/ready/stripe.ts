import type { ArgumentRule } from '../../core/pure.js';
import { changingLabels, type Draft, type Kind, requests, words } from './kind.js';

/** A customer's other fields set a balance, a discount or a means of payment. */
const contact = words('name email phone description address shipping metadata preferred_locales expand');

const listed = (names: readonly string[]): Record<string, ArgumentRule> =>
  Object.fromEntries(names.map((name) => [name, {}]));

const customers = 'POST /v1/customers(/*)?';

export const stripe: Kind = {
  host: ['api.stripe.com'],
  credential: { variable: 'STRIPE_API_KEY' },
  pins: ['accounts'],
  labels: changingLabels,
  routes: ({ accounts = [] }) => [
    requests(
      'credential',
      `POST /v1/(ephemeral_keys|account_(links|sessions)|accounts/*/login_links|customer_sessions|billing_portal/sessions)
       POST /v1/(terminal/(connection_tokens|onboarding_links)|webhook_endpoints|apps/secrets|file_links)
       POST /v2/(core/(event_destinations|account_links)|billing/meter_event_session)
       GET /v1/apps/secrets/find`,
    ),
    ...['query.expand', 'body.expand', 'query.include'].map(
      (argument): Draft => ({
        effect: 'credential',
        request: '.*',
        args: { [argument]: { matches: '(.*\\.)?(number|cvc|account_number|signing_secret|payload)' } },
        argument,
      }),
    ),
    requests(
      'destroy',
      `DELETE /v[12]/**
       POST /v1/*(/*)?/*/(cancel|void|mark_uncollectible|close|reject|redact|detach|expire|delete|disconnect)`,
    ),
    requests(
      'pay',
      `POST /v1/(charges|refunds|payment_intents|payouts|transfers|topups|application_fees|credit_notes|disputes)/**
       POST /v1/(invoices|invoiceitems|subscriptions|subscription_items|subscription_schedules|quotes|balance_settings)/**
       POST /v1/(coupons|promotion_codes|treasury|issuing|climate|billing/(credit_grants|meter_events))/**
       POST /v1/customers/*/* /v1/customers/*/*/** /v1/accounts/*/(external_accounts|bank_accounts)/** /v1/external_accounts/*
       POST /v1/terminal/readers/*/(process_payment_intent|confirm_payment_intent|refund_payment) /v2/money_management/**`,
    ),
    {
      ...requests('pay', customers),
      unless: { args: listed(['facts', 'headers', ...contact.map((field) => `body.${field}`)]) },
    },
    requests('publish', 'POST /v1/(payment_links|checkout/sessions)/**'),
    requests('access', 'POST /v1/(accounts?|webhook_endpoints/*|radar)/** /v2/core/(accounts|event_destinations/*)/**'),
    ...['headers.stripe-account', 'headers.stripe-context'].map(
      (argument): Draft => ({
        effect: 'unknown',
        why: 'is for an account that the mandate does not list under `accounts`',
        request: '.*',
        unless: { args: { [argument]: { in: accounts, optional: true } }, other_args: 'allow' },
        argument,
      }),
    ),
    requests('change', `${customers} /v1/(products|prices)(/*)?`),
    requests('look', 'GET /v[12]/**'),
  ],
};
