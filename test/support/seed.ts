import fc from 'fast-check';

fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 6962) });

// Tests reach loopback alone, and reading a machine's extra certificates triples the time that Node takes to start.
delete process.env.NODE_EXTRA_CA_CERTS;
