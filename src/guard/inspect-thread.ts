import { serveTasks } from "../protocol/threads.js";
import { findMiss } from "./inspect.js";

serveTasks((task: Parameters<typeof findMiss>) => findMiss(...task));
