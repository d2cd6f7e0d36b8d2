import Lock from 'lucide-solid/icons/lock';
import type { JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { PageHeader } from '../page/PageHeader.tsx';
import { Empty } from '../ui/Empty.tsx';

export default function NotAllowedPage(): JSX.Element {
  const { name, scope } = useHub().info().token;
  return (
    <>
      <PageHeader title="Not allowed" />
      <Empty icon={<Lock />} title="This page is for an admin" actions={<a href="#/">Go to the tasks</a>}>
        You are signed in as {name}, which may {scope.join(' and ')}. Sign out to use another token.
      </Empty>
    </>
  );
}
