/** What shows only once something is opened, prints or is searched for. */
export { CallDetail } from './CallDetail.tsx';
export { holdsWords, markWords } from './marks.ts';
export { Output } from './Output.tsx';
export { OutputTail } from './OutputTail.tsx';
