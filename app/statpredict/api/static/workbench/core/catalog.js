// The families and tasks, which the server lists.

import { send } from "./api.js";

export const families = new Map();
export const tasks = new Map();

export async function loadCatalog() {
  if (families.size) return;
  const catalog = await send({ path: "/v1/catalog" });
  for (const family of catalog.families) families.set(family.kind, family);
  for (const task of catalog.tasks) tasks.set(task.name, task);
}

/** Whether a task's answer is one number or one class. */
export function hasSingleAnswers(task) {
  const { ranked, chained } = tasks.get(task).shape;
  return !ranked && !chained;
}

export const hasOneClass = (task) => hasSingleAnswers(task) && !tasks.get(task).shape.numeric;
