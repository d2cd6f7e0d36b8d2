import FileCog from 'lucide-solid/icons/file-cog';
import Inbox from 'lucide-solid/icons/inbox';
import ScrollText from 'lucide-solid/icons/scroll-text';
import ShieldCheck from 'lucide-solid/icons/shield-check';
import { type Component, lazy } from 'solid-js';
import type { HubMirror } from '../hub/context.tsx';

export type Page = {
  /** The first segment of the route. */
  id: string;
  component: Component;
  /** Only an admin's token is led to it. */
  isAdmins?: boolean;
  /** The page takes the sidebar's room too. */
  fullViewport?: boolean;
  /** Lists the page in the sidebar and the command palette. `count` is how many things there need a person. */
  link?: { label: string; icon: Component; count?: (hub: HubMirror) => number };
};

const PAGES: Page[] = [
  { id: 's', component: lazy(() => import('../session-page/SessionPage.tsx')) },
  { id: 'terminal', component: lazy(() => import('../terminal/TerminalPage.tsx')), fullViewport: true, isAdmins: true },
  { id: 'tries', component: lazy(() => import('../tries/TriesPage.tsx')) },
  {
    id: 'inbox',
    component: lazy(() => import('../approvals/InboxPage.tsx')),
    link: { label: 'Approvals', icon: Inbox, count: (hub) => hub.approvals.length },
  },
  { id: 'rules', component: lazy(() => import('../rules/RulesPage.tsx')), link: { label: 'Rules', icon: ShieldCheck } },
  {
    id: 'audit',
    component: lazy(() => import('../audit/AuditPage.tsx')),
    link: { label: 'Audit trail', icon: ScrollText },
  },
  { id: 'search', component: lazy(() => import('../search/SearchPage.tsx')) },
  {
    id: 'configs',
    isAdmins: true,
    component: lazy(() => import('../configs/ConfigsPage.tsx')),
    link: { label: 'Configurations', icon: FileCog },
  },
  { id: 'notifications', component: lazy(() => import('../notify/NotificationsPage.tsx')) },
  { id: 'access', component: lazy(() => import('../access/AccessPage.tsx')), isAdmins: true },
];

const NOT_ALLOWED: Page = { id: '', component: lazy(() => import('../access/NotAllowedPage.tsx')) };

export function pagesFor(hub: HubMirror): Page[] {
  return PAGES.map((page) => (page.isAdmins && !hub.can('admin') ? { ...NOT_ALLOWED, id: page.id } : page));
}
