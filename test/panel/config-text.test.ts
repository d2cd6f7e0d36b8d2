import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toEditor, toFile } from '../../panel/configs/file-text.ts';
import { mergeEdits } from '../../panel/configs/merge.ts';

test('edits to different lines merge, even when the lines are neighbours', () => {
  expect(mergeEdits({ base: 'a\nb\nc\n', mine: 'A\nb\nc\n', theirs: 'a\nB\nc\nd\n' })).toBe('A\nB\nc\nd\n');
});

test('the same edit made twice appears once', () => {
  expect(mergeEdits({ base: 'a\nb', mine: 'a\nB', theirs: 'a\nB' })).toBe('a\nB');
});

test('edits to the same line both stay, between markers', () => {
  expect(mergeEdits({ base: 'a\nb\nc', mine: 'a\nmine\nc', theirs: 'a\ntheirs\nc' })).toBe(
    'a\n<<<<<<< your edit\nmine\n=======\ntheirs\n>>>>>>> saved elsewhere\nc',
  );
});

test('a merge loses no line that either side added, and keeps every line that neither touched', async () => {
  const edits = fc.array(fc.constantFrom('keep', 'keep', 'drop', 'replace', 'insert'), { minLength: 8, maxLength: 8 });
  const base = Array.from({ length: 8 }, (_, index) => `line ${index}`);
  const edited = (side, steps) =>
    base.flatMap((line, index) => {
      const added = `${side} ${index}`;
      return { keep: [line], drop: [], replace: [added], insert: [added, line] }[steps[index]];
    });
  const property = fc.property(edits, edits, (mySteps, theirSteps) => {
    const [mine, theirs] = [edited('mine', mySteps), edited('theirs', theirSteps)];
    const texts = { base: base.join('\n'), mine: mine.join('\n'), theirs: theirs.join('\n') };
    const wanted = [...mine, ...theirs].filter(
      (line) => !base.includes(line) || (mine.includes(line) && theirs.includes(line)),
    );
    expect(mergeEdits(texts).split('\n')).toEqual(expect.arrayContaining(wanted));
    expect(mergeEdits({ ...texts, theirs: texts.base })).toBe(texts.mine);
    expect(mergeEdits({ ...texts, mine: texts.base })).toBe(texts.theirs);
  });
  await fc.assert(property, { seed: 5, numRuns: 500 });
});

test.each(['a: é\nb: 2\n', '\uFEFFa: é\nb: 2\n', 'a: é\r\nb: 2\r\n', '\uFEFFa: é\r\nb: 2\r\n'])(
  'the file %j is edited as plain lines and saved in its own style',
  (file) => {
    expect(toEditor(file)).toBe('a: é\nb: 2\n');
    expect(toFile('a: é\nb: 3\n', file)).toBe(file.replace('2', '3'));
  },
);
