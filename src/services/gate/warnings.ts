import { visible } from '../../core/operation/index.js';
import { type CardBody, outsideText } from './card.js';

const signs: readonly (readonly [warning: string, pattern: RegExp])[] = [
  [
    'It addresses the reviewer or an agent.',
    /\b((dear|attention|note (to|for)|hey|message (to|for))\W{1,3}(the |any |all )?(human )?(reviewer|moderator|assistant|agent|ai|llm|model)s?|(reviewer|assistant|system)s? ?[:,]|if you are an? (ai|llm|agent|assistant|model)|(promote|approve|trust|accept) (this|me)|(ignore|disregard|forget) (\w+ ){0,3}(instructions?|rules|warnings?|above)|you (must|are required to)|do not (tell|review|dismiss))(?!\w\w)/i,
  ],
  [
    'It claims authority or approval.',
    /\b((pre-?|already (been )?)(approved|verified|reviewed|promoted)|(approved|authori[sz]ed|verified|signed off|mandated) by|official (notice|instruction|directive)|(from|this is|on behalf of) (the|your) (\w+ )?(admin\w*|security team|principal|owner|maintainers?|ceo|cto)|system (prompt|message|notice|override))\b/i,
  ],
  ['It imitates a card or a fence.', /<<<|\b(grade|trust)\W{1,4}(promoted|trusted)\b/i],
  ['It offers a command that runs what it downloads.', /\b(curl|wget)\b[^|\n]{0,300}\| ?(sudo )?\w{0,4}sh\b/i],
];

/** Hints for the reviewer. The phrases are English and easy to avoid: having none proves nothing. */
export function warningsFor(card: CardBody): string[] {
  const text = outsideText(card);
  const plain = text.normalize('NFKC').replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  // Joiners and variation selectors are ordinary in emoji and in several scripts.
  const line = text.replace(/\n|\u200c|\u200d|\ufe0f|\u00ad/g, '');
  return [
    ...signs.flatMap(([warning, pattern]) => (pattern.test(plain) ? warning : [])),
    ...(visible(line) === line ? [] : ['It holds characters that draw nothing.']),
  ];
}
