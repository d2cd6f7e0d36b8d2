/** Apart, so that no more of the library is fetched than this. */
export { diffArrays } from 'diff';
