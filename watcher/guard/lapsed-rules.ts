// A checkout, a stash or `git clean` can take a .gitignore or .gitattributes away, and leave behind the files that it kept private.
import { configFileName } from '../../schemas/model/config.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { countOf, listOf } from '../../schemas/model/text.ts';
import type { RuleTexts } from '../git/rule-texts.ts';
import { folderOf } from '../tree/paths.ts';
import type { Round } from './round.ts';

/** The rules that were last in force, and where HEAD stood then. */
interface Known {
  texts: RuleTexts;
  branch?: string;
  movedAt: number;
  /** The signature of gradline.yaml, which is a new file once it has been recovered. */
  config?: string;
}

/** Whether commits and the catalog must wait, since Git and not a person has made some files public. */
export async function holdsForLapsedRules(round: Round, haveFilesVanished: boolean): Promise<boolean> {
  const { state, parts, view } = round;
  const { witness, tree } = parts;
  const move = witness.lastHeadMove();
  const stored: Known | null = JSON.parse(state.fact('git rules') ?? 'null');
  const folders = [...Object.keys(stored?.texts ?? {}).map(folderOf), ...(round.isFull ? tree.foldersEntered() : [])];
  const config = tree.stat(configFileName)?.signature;
  const now: Known = { texts: witness.ruleTexts(folders), branch: witness.branch(), movedAt: move.at, config };
  const known = stored ?? now;
  const changed = Object.keys(known.texts).filter((path) => known.texts[path] !== now.texts[path]);
  // Until Git has finished, its reflog does not say who changed them.
  if (changed.length > 0 && !(await round.isGitIdle())) return true;
  const hasGitMoved = now.branch !== known.branch || (move.by === 'other' && now.movedAt !== known.movedAt);
  // `git clean` leaves no trace but what else it took.
  const isCleaned = (haveFilesVanished || config !== known.config) && changed.some((path) => !(path in now.texts));
  if (changed.length > 0 && (hasGitMoved || isCleaned || state.notices.get('lapse'))) {
    const paths = state.files
      .all()
      .flatMap(({ path, goneAt }) =>
        goneAt === null && (view.scope.layerOf(path) ?? 'catalog') !== 'catalog' ? path : [],
      );
    const exposed = await witness.exposedSince(known.texts, paths).catch(asProblem);
    if (exposed instanceof Problem) {
      state.notices.setGeneral('lapse', faultOf('git_failed', exposed.sentence));
      round.comeBackSoon();
      return true;
    }
    if (exposed.length > 0) {
      const files = listOf(changed, 'and');
      const message = `Git has changed ${files}, which kept ${countOf(exposed.length, 'file')} private, such as ${exposed[0]}. So nothing is committed. Go back, or put the rule back. To make them public, save ${files} with any change.`;
      state.notices.setGeneral('lapse', faultOf('lapsed_rule', message));
      return true;
    }
  }
  // Only a look at every file finds those that were ignored.
  if (!round.isFull) return state.notices.get('lapse') !== undefined;
  state.setFact('git rules', JSON.stringify(now));
  state.notices.setGeneral('lapse', undefined);
  return false;
}
