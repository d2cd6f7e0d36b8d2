import MessageSquare from 'lucide-solid/icons/message-square';
import type { JSX } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NewSessionDialog } from './dialogs.ts';

export function Welcome(): JSX.Element {
  const panel = usePanel();
  return (
    <Empty
      icon={<MessageSquare />}
      title="Put an agent to work"
      actions={
        <Button variant="primary" blocked={panel.hub.offline()} onClick={() => panel.showDialog(NewSessionDialog)}>
          Create your first session
        </Button>
      }
    >
      A session is one agent in one folder. Everything it does is recorded here, and it asks before it runs a command.
    </Empty>
  );
}
