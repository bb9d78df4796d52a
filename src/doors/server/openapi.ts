import { z } from 'zod';
import { mandatePath, type Route } from './route.js';
import { problem } from './schemas.js';

function schemaOf(schema: z.ZodType, io: 'input' | 'output' = 'input'): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

function json(schema: object): object {
  return { 'application/json': { schema } };
}

function parametersOf(schema: z.ZodType | undefined, place: 'path' | 'query'): object[] {
  if (!schema) return [];
  return Object.entries(schemaOf(schema, 'output').properties ?? {}).map(([name, property]) => ({
    name,
    in: place,
    required: (schema as z.ZodObject).shape[name]?.safeParse(undefined).success === false,
    schema: property,
  }));
}

const nameParameter = {
  name: 'name',
  in: 'path',
  required: true,
  description: "The mandate's name. Write a delegated one as parent%2Fchild.",
  schema: { type: 'string' },
};

function probe(operationId: string, summary: string, more?: object): object {
  return { get: { operationId, summary, security: [], responses: { 200: { description: 'Yes.' }, ...more } } };
}

export function describeApi(routes: readonly Route[]): object {
  const paths: Record<string, object> = {
    '/healthz': probe('health', 'Whether the process is running'),
    '/readyz': probe('readiness', 'Whether this node can decide calls', { 503: { description: 'No.' } }),
  };
  for (const route of routes) {
    const path = mandatePath + route.path;
    const operation = {
      operationId: route.id,
      summary: route.summary,
      security: route.roles.map((role) => ({ token: [role] })),
      parameters: [nameParameter, ...parametersOf(route.params, 'path'), ...parametersOf(route.query, 'query')],
      requestBody: route.body && { required: true, content: json(schemaOf(route.body)) },
      responses: {
        200: { description: 'The answer.', content: json(schemaOf(route.answer)) },
        default: { $ref: '#/components/responses/Problem' },
      },
    };
    paths[path] = { ...paths[path], [route.method]: operation };
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Proof of Mandate',
      version: '1',
      description: 'Dispatch an operation only after a 200 whose verdict is "allow". Numbers are kept exactly.',
    },
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'From `mandate credential issue`.' } },
      responses: { Problem: { description: 'The request was not carried out.', content: json(schemaOf(problem)) } },
    },
  };
}
