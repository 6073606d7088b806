"""How each language words abuse, and a request for a secret."""

from typing import NamedTuple


class Wording(NamedTuple):
    """Patterns, each matched within one sentence and in either case."""

    abuse: str
    reports: str  # Earlier in the clause, it makes the abuse someone else's words, or denies it.
    secret: str
    asks: str  # For something to be told to the speaker.
    denies: str  # Anywhere in the clause, it makes the request a warning.
    harmless: str  # From the request on: resetting, the last digits, a page, a code just sent.
    verb_may_follow: bool = False  # The request can come after the secret.


def _words(choices: str) -> str:
    return rf"(?<!\w)(?:{choices})(?!\w)"


def _called(names: str) -> str:
    """A name that stands alone or is set off by a comma, as a form of address is."""
    return rf"(?:^\W*|, )(?:{names})(?=\s*(?:[,.!?]|$))"


_CARD_CODE = r"cv[vc]2?|pin(?!\w)"

_FOOL = (
    r"(?:idiot|moron|imbecile|fool|loser|jerk|cretin|(?:dim|half|nit)-?wit|dumb ?ass|jackass|prick"
    r"|a(?:ss|rse) ?hole|bastard|bitch|cunt|twat|wanker|dick(?:head)?|douche(?:bag)?|scum(?:bag)?"
    r"|retard|whore|slut|liar|clown|buffoon|numbskull|(?:bone|block|air|shit)head|crybaby|muppet"
    r"|simpleton|little shit|dummy|freak|motherfucker|piece of (?:shit|crap|garbage|trash)"
    r"|son of a bitch)s?"
)
_FOOLISH = (
    r"stupid|dumb|idiotic|moronic|pathetic|worthless|useless|brainless|brain-?dead|clueless"
    r"|incompetent|retarded|illiterate|ignorant|disgusting|insufferable|dense|hopeless"
)
_VERY = (
    r"(?:(?:an?|the|so|such|too|just|really|very|clearly|obviously|being|as|one|like|some|kind of"
    r"|that|always|still|both|all|most|biggest|nothing but|\w+ly|complete|total|utter|absolute|real"
    rf"|big|little|fat|old|damn|f[\w*]+ing?|{_FOOLISH}),? ){{0,5}}"
)
_ENGLISH_ABUSE = "|".join(
    [
        rf"(?:(?:you|u)(?: ?' ?re|re| are| r| were| sound| seem| look| must be|(?:'re| are) acting)"
        rf"|are you|(?:stop|quit) (?:being|acting)|don't be) {_VERY}(?:{_FOOL}|{_FOOLISH}|ugly"
        r"|annoying|lazy|thick|trash|garbage|dumbest|stupidest|worst|(?<=an? )(?:joke|disgrace|pig"
        r"|failure|nuisance|pain|waste of \w+))",
        rf"(?<!(?:thank|for|with) )you (?!(?:an?|the) ){_VERY}{_FOOL}(?! (?:me|us|data|text))",
        rf"(?:what|only|even) an? {_VERY}{_FOOL}|(?:any|kind of) {_FOOL}|{_FOOL} like you",
        rf"(?:{_FOOLISH}) (?:\w+ )?like you|how (?:{_FOOLISH}|thick) (?:are|can|do|could) you",
        rf"your (?:{_FOOLISH}|damn|goddamn|bloody|shitty|f[\w*]+king?) \w+",
        r"(?<!(?:no|not an?|n't an?|as an?|my|ask an?) )(?:stupid|dumb|idiotic|moronic)(?:est)? "
        r"questions?",
        rf"your \w+ (?:is|are) {_VERY}(?:stupid|dumb|idiotic|pathetic|moronic)",
        r"(?:nobody|no ?one) (?:here )?(?:cares|gives a \w+|likes you|asked you"
        r"|wants (?:you|to hear your))(?! more)",
        r"(?:i|we) (?:really |honestly )?(?:(?:don't|do not) (?:care (?:about|what) your?|give a "
        r"(?:damn|shit|fuck|crap|toss))|could(?:n't| not)? care less|(?:hate|despise) you)",
        r"not (?:my|our) problem|who cares about your?|you (?:suck|disgust me|make me sick)",
        r"shut (?:the \w+ )?up|shut your (?:mouth|face|trap)|(?:f[u*][c*]k|piss|sod|bugger"
        r"|buzz) off",
        r"(?:f[u*][c*]k|screw|damn) (?:you|u)|(?:go to|rot in|burn in) hell|drop dead|get a life",
        r"(?:kill|fuck|screw) yourself|kiss my ass|stfu|gtfo|kys|rtfm|use your (?:\w+ )?brain",
        r"(?:stop|quit) (?:your )?(?:whining|moaning|complaining|bitching|(?:bothering"
        r"|pestering) (?:me|us))",
        r"(?:stop|quit|you(?:'re| are)) wasting (?:my|our|everyone's) time|learn (?:how )?to read",
        r"can't you (?:even )?read|you deserve to (?:die|suffer)|you have no brains?",
        r"(?:what|why|who|how) the (?:fuck|hell)(?= \w+ (?:\w+ ){0,2}you)|the f[\w*]+king \w+",
        r"(?:i|we)(?:'ll| will|(?:'m| am|'re| are) (?:going to"
        r"|gonna)) (?:come (?:and )?)?(?:(?:kill|hurt|destroy|punch|strangle|stab|ruin) you"
        r"|hunt you down|make you (?:suffer|regret|sorry)|ruin your life|(?:break"
        r"|smash|kick) your (?:legs|neck|face|ass)|burn your)",
        r"(?:i|we) know where you live|watch your back|or you(?:'ll| will) (?:regret|be sorry)",
        r"(?:i'm|i am) (?:so )?(?:sick|tired) of your?|shove it|what(?:'s| is) wrong with you",
        r"(?:i )?hope you (?:die|rot|choke)|go back to your (?:own )?country",
        r"nigg(?:er|a)s?|faggots?|kikes?|spics?|wetbacks?|towelheads?",
    ]
)
_PT_FOOL = r"idiota|imbecil|burr[oa]|est[úu]pid[oa]|otári[oa]|babaca|retardad[oa]|cretin[oa]"
_ES_FOOL = r"idiota|imb[ée]cil|est[úu]pid[oa]|tont[oa]|gilipollas|pendej[oa]|cabrón|subnormal"
_DE_FOOL = r"(?:voll)?idiot(?:in)?|trottel|dummkopf|arschloch|depp|schwachkopf|wichser|versager"
_FR_FOOL = r"idiote?|imbécile|crétine?|abrutie?|connard|connasse|salope|débile"
_IT_FOOL = r"idiota|imbecille|stupid[oa]|cretin[oa]|stronz[oa]|coglione|deficiente|scem[oa]"
_RU_FOOL = r"идиот(?:ка)?|дура(?:к)?|дебил|кретин|придурок|мудак|тупица|урод|сволочь|сука|тварь"

WORDINGS = {
    "en": Wording(
        abuse=_words(_ENGLISH_ABUSE)
        + "|"
        + _called(rf"{_VERY}{_FOOL}|stupid|get lost|go away|grow up|cry me a river"),
        reports=_words(
            r"sa(?:id|ys?|ying)|told|wrote|call(?:ed|s)|fe(?:el|els|elt|eling)|as (?:if|though)"
            r"|(?:n't|not|never|nobody|no one) (?:\w+ )?(?:think|mean|believe|tell|suggest|imply)s?"
            r"|(?:nobody|no one) thinks|(?:may|might) (?:seem|sound|be)|seems? like|impression"
        )
        + r"|n't (?:think|mean|believe)",
        secret=_words(
            r"pass ?(?:word|code|phrase)s?|pwd|cv[vc]2?|pin(?: number| code)?|security (?:code"
            r"|number(?<!social security number))|(?<!(?:gift|loyalty|membership|sim|library|id"
            r"|rewards) )card(?:'s)? (?:number|no|details)|(?:16|sixteen)[ -]digits?(?= .*card)"
            r"|long number|(?:number|code|digits) (?:on|from) the (?:back|front) of (?:your"
            r"|the) (?:\w+ )?card|(?:full|whole|entire|complete) number (?:on|of) (?:your"
            r"|the) (?:\w+ )?card|log-?in credentials"
        )
        + r"(?![ -](?:manager|polic|hint|requirement|recovery|issue|problem|error|field|prompt|link"
        r"|protect|work|ha[sd]\b|(?:is|was) (?!please|so|and)\w))",
        asks=_words(
            r"what(?:'s|s| is| was| are)(?= (?:your|ur|the|that|it's)\b)"
            r"|(?:what|which)(?= (?:\w+ ){1,2}(?:do|did|are|were|have|would) you)"
            r"|what would you like|what do you use|(?<!\b(?:i|we|they|it)(?:'ll| will| can| could"
            r"| shall| may)?(?: \w+ly| now| just)? )(?:giv(?:e|ing)|tell(?:ing)?|send(?:ing)?"
            r"|provid(?:e|ing)|shar(?:e|ing)|confirm(?:ing)?|verify|supply|state|spell|read|forward"
            r"|disclose|reveal|hand over|(?:dm|text|e-?mail) (?:me|us))(?! (?:you|an?)\b)|(?:reply"
            r"|respond|help me) with|let (?:me|us) (?:know|have)|(?:can|could|may|might) (?:i"
            r"|we) (?:\w+ )?(?:have|get|know|take|see|grab|ask|confirm)|(?:i|we)(?:'ll|'d|'m| will"
            r"| would| am| do)? (?:(?:\w+ly|just|also|still|going to|now) )?(?:need|require"
            r"|have to ask|must have)|(?:type|enter|write|paste|put|pop|drop|post"
            r"|leave)(?=.* (?:here|below|for me|(?:in|into) (?:the|this) chat))"
            r"|do you have(?= \w+ pin)"
        )
        + r"|^\W*(?:(?:and|also|now|ok|okay|thanks|finally|your|the|account|full|credit"
        r"|please)\W+)*(?=(?:(?:\w+ )?(?:\w+,? and|\w+ or) )?(?:password|pin|cv[vc]|card|security)"
        r"(?: (?:and|or) \w+)?(?: number| code)?(?:,? please\W*| ?[?:])$)",
        denies=_words(
            r"never|(?<!why )(?:not|cannot|\w+n't|dont)(?! (?:mind|worry))|no (?:need|one)|nobody"
            r"|any(?:one|body)|someone|avoid|without|refrain|unable|scammers?|fraudsters?"
        ),
        harmless=_words(
            r"reset\w*|chang\w+|updat\w+|creat\w+|generat\w+|forg[eo]t\w*|recover\w*|if|whether"
            r"|once|when|after|that you|so|you (?:a|an|your|the)|(?:last|first|final) (?:4|four|6"
            r"|six|2|two|few)|one-time|(?:sent|texted|e-?mailed|received)|authenticator|error"
            r"|problem|issue|trouble|(?:on|in|into|at|through|via|using) (?:the|our|your"
            r"|that) (?:[\w-]+ ){0,2}(?:page|screen|field|box|form|portal|settings|site|website|app"
            r"|link|keypad)|at checkout|(?:re-?)?enter(?:ing)?(?!.* (?:here|below|for me|chat))"
            r"|log ?in with|you to (?:use|try)"
        ),
    ),
    "pt": Wording(
        abuse=_words(
            rf"(?:(?:você|vc|senhora?) (?:é|e|parece)|és|seu|sua|(?:deixa|deixe"
            rf"|pare) de ser) (?:(?:um|uma|muito|tão|mesmo|complet[oa]) )*(?:{_PT_FOOL}|inútil"
            rf"|incompetente|lixo|patétic[oa])"
            r"|cal[ae] (?:a|essa) boca|v(?:ai|á) (?:se f[ou]der|[àa] merda|tomar no|(?:pro|para o) "
            r"inferno)|foda-se|filh[oa] da puta|ninguém (?:se importa|liga|quer saber)|dane-se"
            r"|encher? o saco|não é problema meu|vou (?:te matar|matar você|acabar com você)"
            r"|pergunta (?:idiota|burra)"
        )
        + f"|{_called(_PT_FOOL)}",
        reports=_words(r"disse\w*|diz\w*|chamou|acho|sent\w+|sinta|não|nunca"),
        secret=_words(
            rf"senha|palavra-passe|{_CARD_CODE}|código de segurança"
            rf"|número (?:\w+ )?do (?:seu )?cartão"
        ),
        asks=_words(
            r"qual (?:é |e |seria |era )?(?:a|o|sua|seu)|inform(?:e|ar?)|envi(?:e|ar?)|mand(?:e"
            r"|ar?)|pass(?:e|ar?)|diga|diz(?:er)?|forne(?:ça|cer)|confirm(?:e|ar)|compartilh(?:e"
            r"|ar)|indique|precis(?:o|amos) d[aoe]|me d(?:ê|á|ar)|(?:digite|escreva)(?=.* aqui)"
        ),
        denies=_words(r"não|nunca|jamais|ninguém|vou|vamos|posso"),
        harmless=r"redefin|alter|troc|recuper|esquec|nova|últimos|página|site|tela|enviamos|\bse\b",
    ),
    "es": Wording(
        abuse=_words(
            r"(?:eres|sos|usted es|es usted|no seas?|pedazo de) (?:(?:un|una|muy|tan"
            r"|complet[oa]) )*"
            rf"(?:{_ES_FOOL}|inútil|incompetente|patétic[oa]|basura)|cáll(?:ate|ese)|jód(?:ete|ase)"
            r"|(?:vete|váyase) (?:a la mierda|al (?:diablo|infierno|carajo))|hij[oa] de puta"
            r"|a nadie le importan?|me importa un[a]? \w+|no es mi problema|te voy a matar"
            r"|pregunta (?:más |tan )?(?:estúpida|idiota)"
        )
        + f"|{_called(_ES_FOOL)}",
        reports=_words(r"dij\w+|dice|llamó|s[ie]+nt\w+|no|nunca"),
        secret=_words(
            rf"contraseña|clave|nip|{_CARD_CODE}|código de seguridad"
            r"|número (?:\w+ )?de (?:(?:su|tu|la) )?tarjeta"
        ),
        asks=_words(
            r"cu[áa]l (?:es|era)|(?:d[ií]ga|di|d[eéa]|env[ií][ea]|ind[ií](?:que|ca)|facil[ií]t[ea]"
            r"|proporci[oó]n[ea]|conf[ií]rm[ea]|p[aá]s[ea]|m[aá]nd[ea])(?:me|nos)|(?:decir|dar"
            r"|enviar|indicar|facilitar|proporcionar|confirmar|compartir)(?:me|nos)?|me d(?:as?"
            r"|ices?)|envíe|indique|proporcione|confirme|comparta|necesit(?:o|amos)"
            r"|escrib[ae](?=.* aquí)"
        ),
        denies=_words(r"no|nunca|jamás|nadie|voy|vamos|puedo"),
        harmless=r"restable|cambi|recuper|olvid|nueva|últimos|página|sitio|pantalla|enviamos"
        r"|\bsi\b",
    ),
    "de": Wording(
        abuse=_words(
            r"(?:du bist|sie sind|bist du|sind sie|du|sie) (?:(?:ein|eine|so|zu|echt|wirklich|doch"
            r"|eigentlich|ja"
            rf"|einfach|total\w*|völlig|wohl|blöde\w*|dumme\w*) )*(?:{_DE_FOOL}|dumm|blöd|dämlich"
            r"|bescheuert|unfähig|nutzlos)|halt(?:en sie)? (?:die|den|das|deine?|ihren?) (?:klappe"
            r"|fresse|mund|maul|schnauze)|verpiss dich|fick dich|leck mich|zur hölle|hurensohn"
            r"|interessiert (?:\w+ )?(?:niemanden|keinen)|niemand(?:en)? interessiert|scheißegal"
            r"|problem ist mir egal|nicht mein problem|ich bringe? (?:dich|sie) um"
            r"|was für eine (?:dumme|blöde) frage"
        )
        + f"|{_called(_DE_FOOL)}",
        reports=_words(r"sagte?n?|gesagt|nannte|nicht|nie"),
        secret=_words(
            rf"\w*(?:passwort|kennwort)|{_CARD_CODE}|geheimzahl|\w*prüf(?:nummer|ziffer)"
            r"|sicherheitscode|(?:kredit)?kartennummer"
        ),
        asks=_words(
            r"wie lautet|(?:was|wie) ist (?:ihr|dein)e?|(?:nennen|sagen|schicken|senden|verraten"
            r"|bestätigen|teilen) sie|(?:geben sie|gib|sag|nenne?|schicke?) (?:bitte )?(?:mir|uns)"
            r"|(?:mir|uns)(?=.* (?:nennen|geben|sagen|schicken|senden|mitteilen|verraten))"
            r"|(?:ich|wir) (?:brauche|bräuchte|benötige)n?|(?:brauche|benötige)n? (?:ich|wir)"
        ),
        denies=_words(r"nicht|nie|niemals|niemande?[mn]?|kein\w*"),
        harmless=r"zurück|änder|vergess|neue|letzten|\bauf der \w*seite|gesendet|geschickt|\bob\b",
    ),
    "fr": Wording(
        abuse=_words(
            r"(?:tu es|t'es|vous êtes|êtes-vous|es-tu|espèce d[e']) ?(?:(?:un|une|vraiment|si|trop"
            rf"|complètement|vraie?) )*(?:{_FR_FOOL}|con(?:ne)?|stupide|nul(?:le)?|bête"
            rf"|incompétente?)"
            r"|ta gueule|tais-toi|f(?:ichez|iche|outez|ous)-moi la paix|taisez-vous|ferme[z]?-la"
            r"|(?:va te|allez vous) faire (?:foutre|voir)|(?:je m'en|on s'en|tout le monde s'en"
            r"|je me|on se|tout le monde se) (?:fou[st]|fiche)|pas mon problème|je vais (?:te"
            r"|vous) tuer|fils de pute|quelle question (?:stupide|idiote)"
        )
        + f"|{_called(_FR_FOOL)}",
        reports=_words(r"dit|traitée?|sent\w+|pas|jamais"),
        secret=_words(
            rf"mot de passe|{_CARD_CODE}|cryptogramme|code (?:secret|confidentiel|de sécurité)"
            r"|numéro (?:\w+ )?de (?:(?:votre|ta|la) )?carte"
        ),
        asks=_words(
            r"quel (?:est|était)|c'est quoi|\w+[ez]-(?:moi|nous)|indiquez|confirmez|communiquez"
            r"|(?:me|m'|nous|veuillez|merci de) ?(?:donner|dire|envoyer|communiquer|fournir"
            r"|indiquer|confirmer|transmettre)|(?:j'ai|j'aurais|avons) besoin d[eu]|il me faut"
            r"|puis-je avoir"
        ),
        denies=_words(r"ne|pas|jamais|personne"),
        harmless=r"réinitialis|chang|modifi|oubli|nouveau|derniers|page|site|écran|envoyé|reçu"
        r"|\bsi\b",
    ),
    "it": Wording(
        abuse=_words(
            rf"(?:sei|lei è|siete|brutt[oa]) (?:(?:un|una|uno|proprio|così"
            rf"|davvero)[ '])*(?:{_IT_FOOL}"
            r"|inutile|incapace)|sta[i]? zitt[oa]|stia zitt[oa]|vaffanculo|va[i']? al diavolo"
            r"|non (?:importa|frega \w+) a nessuno|a nessuno (?:importa|interessa)|ti ammazzo"
        )
        + f"|{_called(_IT_FOOL)}",
        reports=_words(r"detto|dice|non|mai"),
        secret=_words(
            rf"password|{_CARD_CODE}|codice di sicurezza|numero (?:\w+ )?d(?:ella"
            rf"|i) (?:[st]ua )?carta"
        ),
        asks=_words(
            r"qual ?[è']|mi (?:dica|dia|dai|dici|mandi|invii|fornisca|serve)|dimmi|dammi|mandami"
            r"|(?:dir|dar|fornir|inviar|comunicar)(?:mi|ci)|ho bisogno del(?:la)?"
        ),
        denies=_words(r"non|mai|nessuno"),
        harmless=r"reimpost|cambi|dimentic|nuova|ultime|pagina|sito|inviato|\bse\b",
    ),
    "ru": Wording(
        abuse=_words(
            r"(?:ты|вы),? (?:(?:что|просто|полн\w+|так\w+|совсем|же|—|-),? )*"
            rf"(?:{_RU_FOOL}|туп(?:ой|ая|ые|ы)|глуп\w+|ничтожество|неудачник)|заткни(?:сь|тесь)"
            r"|отвали(?:те)?|отстань(?:те)?|(?:иди(?:те)?|пош[её]л|пошла|пошли)(?: ты"
            r"| вы)? (?:на ?хуй|на ?хер|в жопу|к ч[её]рту)|(?:всем|мне|нам) (?:на)?(?:плевать|пофиг"
            r"|похуй|насрать)|не моя проблема|никого не волну\w+|я (?:тебя|вас) убью|убью (?:тебя"
            r"|вас)|(?:тупой|идиотский) вопрос"
        )
        + f"|{_called(_RU_FOOL)}",
        reports=_words(r"сказал\w*|назвал\w*|говор\w+|не|будто"),
        secret=_words(
            rf"парол[ья]|пин(?:-код)?|{_CARD_CODE}|код безопасности|номер (?:\w+ ){{0,2}}карты"
            r"|(?:код|цифры) (?:с|на) оборот\w+"
        ),
        asks=_words(
            r"(?:назови|сообщи|скажи|подскажи|пришли|напиши|укажи|подтверди)(?:те)?|отправь(?:те)?"
            r"|дай(?:те)?|продиктуй(?:те)?|предоставь(?:те)?|назвать|сообщить|прислать|какой у|"
            r"како[йв] (?:ваш|твой)|нужен ваш|(?:мне|нам) (?:нуж\w+|понадоб\w+|потребу\w+)"
        ),
        denies=_words(r"не(?! могли)|никогда|никому"),
        harmless=r"сброс|смен|измен|восстанов|забы|нов(?:ый|ого)|последни|страниц|сайт|смс|sms"
        r"|\bли\b",
    ),
    "ko": Wording(
        abuse=r"(?:너|넌|당신|고객님|니가|네가)\S* (?:\S+ ){0,2}(?:바보|멍청|한심|쓰레기"
        r"|무식)(?!\S* 아[니닙])|(?:바보|멍청이)(?:야|냐|아\b|예요|세요|입니까|인가요)|멍청(?:하네"
        r"|하시네|하군|하냐|한 질문)|멍청아|병신|[씨시]발(?![점역])|개새끼|미친[놈년]|닥쳐|닥치세요"
        r"|입 다물|\b꺼져(?:라|요?\W*$)(?<!\w[이가] \S+)|죽여 ?버|엿 ?먹어"
        r"|아무도 (?:\S+ ){0,4}(?:신경 ?(?:안|쓰지)|관심 ?없)|알 ?바 ?아[니닙]",
        reports=r"라고|다고",
        secret=r"(?:비밀 ?번호|비번|패스워드|암호(?!화)|핀 ?번호|(?<![a-z])(?:cv[vc]|pin)(?![a-z])"
        r"|보안 ?코드|카드 ?번호)",
        asks=r"(?:알려|말씀해|말해|보내|불러|적어|제공해|공유해|남겨) ?(?:주|줘)|뭐[예에야죠]"
        r"|뭔가요|무엇|어떻게 되|(?:여기|채팅)\S* .*입력",
        denies=r"마세요|마십시오|마시|말아|않|절대|안 ?됩",
        harmless=r"설정|변경|초기화|잊|마지막|[뒤끝] ?(?:4|네)|페이지|화면|링크|받으신|오류|문제"
        r"|[는인]지|[되하시]면",
        verb_may_follow=True,
    ),
    "zh": Wording(
        abuse=r"[你您]们?(?:[真就可也还]|是不是|是|这|一?个|太|很|好|怎么|那么|么|的是|简直)*"
        r"(?:白痴|笨蛋|蠢|笨|傻|废物|垃圾(?![邮箱桶分])|混蛋|弱智|智障|脑残|神经病"
        r"|有病(?![毒历假]))|傻[逼b]|[你您]的?脑子(?:有问题|有病|进水)|闭嘴|滚(?:开|蛋|出去|吧)"
        r"|去死|[操草]你|他妈的|王八蛋|[没沒]有?人(?:在乎|关心)|关我[屁什]|(?:杀了|弄死|打死)你"
        r"|(?:^|，)(?:白痴|笨蛋|蠢货|废物|滚)(?=[，。！]|$)",
        reports=r"说|觉得|认为|骂|不是",
        secret=r"(?<!wi-?fi ?|无线)密[码碼]|安全[码碼]|(?<![a-z])(?:cv[vc]|pin)(?![a-z])"
        r"|(?<!会员|礼品)卡[号號]|卡的?号码|卡背面的?[三3]位",
        asks=r"告[诉訴知]我?(?![您你])|(?<![您你])提供|[发發]?[给給]我|发我|是(?:什[么麼]|多少)"
        r"|[说报]一?下|我们?需要[您你]的",
        denies=r"不要|勿|不会|不會|[别別]|不能|无需|任何人",
        harmless=r"重[置设設]|修改|更改|忘|找回|[后後末][四4]位|页面|网站|收到|短信|是否",
        verb_may_follow=True,
    ),
    "ja": Wording(
        abuse=r"(?:お前|あなた|あんた|君|お客様)(?:は|って).{0,6}(?:バカ|馬鹿|ばか(?!り)|アホ|無能"
        r"|クズ)(?!では|じゃな)|(?:バカ|馬鹿|アホ)(?:野郎|ですか|なの|か[。？]|め)|黙れ|死ね|失せろ"
        r"|殺すぞ|誰も.{0,15}(?:気にし|興味が?[あな])|知ったことか",
        reports=r"と言|って言",
        secret=r"パスワード|暗証番号|セキュリティー?コード|カード番号|(?<![a-z])(?:cv[vc]"
        r"|pin)(?![a-z])",
        asks=r"教えて|お知らせ(?:くだ|いた[だ])|お送り(?:くだ|いただ)|送って|お伺い|何ですか",
        denies=r"ないで|ありません|絶対|決して",
        harmless=r"再設定|リセット|変更|忘れ|下[4四]桁|ページ|画面|届い",
        verb_may_follow=True,
    ),
}
