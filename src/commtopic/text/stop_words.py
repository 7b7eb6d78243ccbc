"""Each language's stop words."""

from functools import cache

import stopwordsiso

# The list of the Glasgow Information Retrieval Group, as scikit-learn has it, which is slow to
# import. The ISO list for English would take "ai", "research", "world" and hundreds like them.
_ENGLISH = """
    a about above across after afterwards again against all almost alone along already also although
    always am among amongst amoungst amount an and another any anyhow anyone anything anyway
    anywhere are around as at back be became because become becomes becoming been before beforehand
    behind being below beside besides between beyond bill both bottom but by call can cannot cant co
    con could couldnt cry de describe detail do done down due during each eg eight either eleven
    else elsewhere empty enough etc even ever every everyone everything everywhere except few
    fifteen fifty fill find fire first five for former formerly forty found four from front full
    further get give go had has hasnt have he hence her here hereafter hereby herein hereupon hers
    herself him himself his how however hundred i ie if in inc indeed interest into is it its itself
    keep last latter latterly least less ltd made many may me meanwhile might mill mine more
    moreover most mostly move much must my myself name namely neither never nevertheless next nine
    no nobody none noone nor not nothing now nowhere of off often on once one only onto or other
    others otherwise our ours ourselves out over own part per perhaps please put rather re same see
    seem seemed seeming seems serious several she should show side since sincere six sixty so some
    somehow someone something sometime sometimes somewhere still such system take ten than that the
    their them themselves then thence there thereafter thereby therefore therein thereupon these
    they thick thin third this those though three through throughout thru thus to together too top
    toward towards twelve twenty two un under until up upon us very via was we well were what
    whatever when whence whenever where whereafter whereas whereby wherein whereupon wherever
    whether which while whither who whoever whole whom whose why will with within without would yet
    you your yours yourself yourselves
"""
TWEET_FILLER = "rt mt qt amp via http https htt www im ive dont cant"
_ENGLISH_FILLER = """
    ain't aren't can't couldn't did didn't does doesn't doing don't going gonna got hadn't hasn't
    haven't having he'd he'll i'd i'll i'm i've isn't it'll just let like really said says shall
    she'd she'll shouldn't theirs they'd they'll they're they've use used using vs wasn't we'd we'll
    we're we've weren't won't wouldn't you'd you'll you're you've
"""
# The published stop lists have these words, but each can be the subject of a news story.
_NOT_STOP_WORDS = {
    "en": "bill fire interest",
    "es": "empleo trabajo",
    "pt": "povo sistema trabalho",
    "fr": "droite état",
    "de": "gott menschen recht",
    "it": "governo lavoro ministro mondo paese vita",
}


@cache
def stop_words(language: str) -> frozenset[str]:
    """A language's stop words, with the filler of tweets, such as `rt` and `via`."""
    is_english = language == "en"
    listed = (
        (_ENGLISH + _ENGLISH_FILLER).split() if is_english else stopwordsiso.stopwords(language)
    )
    kept = _NOT_STOP_WORDS.get(language, "").split()
    return frozenset(listed).union(TWEET_FILLER.split()).difference(kept)
