import { navigate } from '../context/route.ts';

export const TASK_FIELD_ID = 'new-task';

export function focusTaskField(): void {
  document.getElementById(TASK_FIELD_ID)?.focus();
}

/** Goes to the start box, which takes the focus as it appears. */
export function beginTask(): void {
  navigate('#/');
  focusTaskField();
}
