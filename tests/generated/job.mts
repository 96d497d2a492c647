// The README's job through the types that openapi-typescript has just made.

import createClient from "openapi-fetch";
import type { paths } from "./generated.js";

declare const process: { argv: string[] };

const [baseUrl, name] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl });
const x = Array.from({ length: 40 }, (_, row) => [row]);
const y = x.map(([row]) => (row < 20 ? "no" : "yes"));

await client.POST("/v1/sessions", {
  body: { name, task: "classification", model: { kind: "generative" } },
});
await client.POST("/v1/sessions/{name}/samples", { params: { path: { name } }, body: { x, y } });
await client.POST("/v1/sessions/{name}/fit", { params: { path: { name } }, body: {} });

const predict = (ref: string) =>
  client.POST("/v1/models/{ref}/predict", { params: { path: { ref } }, body: { x: [[1], [38]] } });
const { data } = await predict(name);
const { error } = await predict("nothing");
console.log(JSON.stringify({ prediction: data?.prediction, refused: error?.status }));
