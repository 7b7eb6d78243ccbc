"""The phrases that synthetic tweets are made of. Within a field, `|` separates the choices.

A tweet reads `{when} {deed} {thing} {place}. {remark} {detail}. {reaction} #{hashtag}`, and any
choice fits any other of the same subject, which gives millions of sentences for each.
"""

from typing import NamedTuple


class Subject(NamedTuple):
    deed: str
    thing: str
    place: str
    remark: str
    detail: str
    hashtag: str


WHEN = (
    "Today|Yesterday|This morning|This afternoon|Last night|Last week|On Monday|On Tuesday|"
    "On Friday|On Sunday|At the weekend|Just now|Earlier|Once again|At last|The other day"
)
REACTION = (
    "|Wow.|Who knew?|Oh well.|More soon.|Thoughts?|Anyone else?|There you go.|Honestly!|"
    "Go figure.|Really.|Just saying.|So it goes.|Believe me.|Ha!|Hmm."
)
REPLY = "Same here!|Oh nice.|Me too.|Good to know.|So true.|Well said."

SUBJECTS = {
    "baking": Subject(
        deed="I baked|we baked|I nearly burnt|I tried a new recipe for|I made the dough for|"
        "we got up early to bake|I perfected my recipe for|my oven turned out",
        thing="a sourdough loaf|cinnamon buns|a lemon cake|rye bread|butter croissants|"
        "an apple pie|rosemary focaccia|chocolate cookies|cheese scones|a batch of bagels",
        place="for the bake sale|in my tiny kitchen|at baking class|for a birthday breakfast|"
        "with the last of the flour|for the village bakery",
        remark="The secret of good baking is|The recipe calls for|Every baker swears by|"
        "The crust is better with|Next bake I will try|The dough needed",
        detail="brown butter|a hotter oven|fresh yeast|stronger flour|a slow overnight rise|"
        "less sugar|more kneading|a pinch of sea salt",
        hashtag="baking|homemade|bread",
    ),
    "football": Subject(
        deed="our striker scored|the captain buried|their winger scored|we conceded|"
        "the referee disallowed|the keeper saved|our midfielder missed|the substitute smashed in",
        thing="a late penalty|a diving header|a curling free kick|a volley|a long-range shot|"
        "a tap-in|an overhead kick|a header from a corner|a rebound|a low shot on goal",
        place="in the cup final|in the derby match|in stoppage time|at a packed stadium|"
        "before half time|in the league opener",
        remark="This football team needs|The manager is asking for|The fans are demanding|"
        "To win the league you need|The next match calls for|No club wins a trophy without",
        detail="a solid defence|a new goalkeeper|more goals|quicker passing|a fit squad|"
        "a proper striker|a stronger midfield|better tactics",
        hashtag="football|matchday|goal",
    ),
    "gardening": Subject(
        deed="I planted|we watered|I pruned|I repotted|the slugs ate|I weeded around|"
        "we mulched|I took cuttings of",
        thing="the tomato plants|my roses|the lavender|the dahlias|the strawberry plants|"
        "my basil seedlings|the sweet peas|the hydrangeas|the chilli plants|the geraniums",
        place="in the greenhouse|at the allotment|in the back garden|in the raised beds|"
        "along the garden fence|by the potting shed",
        remark="A garden thrives on|Young plants love|Every gardener recommends|"
        "Seedlings grow faster with|The flowers bloom longer with|Healthy roots need",
        detail="homemade compost|rich soil|regular watering|a layer of mulch|seaweed fertiliser|"
        "plenty of earthworms|a sunny border|bigger pots",
        hashtag="gardening|allotment|growyourown",
    ),
    "astronomy": Subject(
        deed="I photographed|we observed|my telescope picked out|I finally spotted|"
        "the astronomy club tracked|I aimed the telescope at|we went stargazing for|I sketched",
        thing="the rings of Saturn|the Orion nebula|the Andromeda galaxy|the moons of Jupiter|"
        "a faint comet|the craters of the Moon|a star cluster|the planet Mars|a double star|"
        "the Milky Way",
        place="from the observatory|under a starry sky|low in the night sky|at the star party|"
        "just above the horizon|from a dark sky reserve",
        remark="Stargazing is best with|Faint galaxies show up with|Astronomers swear by|"
        "You see more stars with|The planets look sharper with|Good astronomy starts with",
        detail="a bigger telescope|no light pollution|a moonless sky|a wide eyepiece|"
        "long exposures|a tracking mount|a star chart|decent binoculars",
        hashtag="astronomy|stargazing|nightsky",
    ),
    "commuting": Subject(
        deed="I missed|they cancelled|I waited an hour for|I was stuck on|we squeezed onto|"
        "a signal failure delayed|the rail strike stopped|engineering works diverted",
        thing="the express train|the commuter train|the airport shuttle|the last tram|"
        "the rush hour train|the metro|the first train|the intercity|my connecting train|"
        "the stopping service",
        place="at the central station|on my commute|on the northern line|outside the terminus|"
        "at a crowded platform|two stops from the office",
        remark="Commuters deserve|Passengers keep asking for|The railway promised|"
        "Public transport needs|My season ticket should buy|The train company owes us",
        detail="cheaper fares|a reliable timetable|fewer delays|longer carriages|"
        "trains that run on time|a ticket refund|a replacement bus|more seats at rush hour",
        hashtag="commute|trains|delays",
    ),
    "music": Subject(
        deed="the band played|the singer performed|the guitarist improvised|"
        "the crowd sang along to|the band rehearsed|we danced to|"
        "the musicians recorded|the support band covered",
        thing="a new song|an acoustic ballad|a blues number|their first single|a jazz standard|"
        "a punk anthem|the album's title track|a folk tune|a soul classic|a rock medley",
        place="at the concert|on the festival stage|at a sold-out gig|as the encore|"
        "on the album tour|at the music hall",
        remark="Live music is all about|The song is carried by|The album is worth it for|"
        "I keep humming|The concert peaked with|Turn up the speakers for",
        detail="the guitar solo|that bass line|the vocal harmonies|the drums|the catchy chorus|"
        "the piano melody|the lyrics|the saxophone riff",
        hashtag="livemusic|gig|nowplaying",
    ),
    "programming": Subject(
        deed="I debugged|we fixed|the unit tests caught|I wrote a patch for|code review found|"
        "my commit introduced|we traced|the developers shipped",
        thing="a memory leak|a race condition|an off-by-one bug|a null pointer crash|"
        "an infinite loop|a slow database query|a type error|a deadlock|a broken import|"
        "a stack overflow",
        place="in our Python code|in the legacy codebase|on the production server|"
        "in the JavaScript app|in an open source library|in the backend API",
        remark="Good software needs|Every programmer should use|Debugging is easier with|"
        "Our code would be better with|Developers underrate|Fewer bugs get through with",
        detail="automated tests|static typing|smaller functions|a proper debugger|"
        "version control|clear error logs|a stricter compiler|continuous integration",
        hashtag="programming|coding|devlife",
    ),
    "pets": Subject(
        deed="our puppy chewed|my dog buried|the kitten pounced on|my cat stole|"
        "the old dog fetched|our rescue dog ran off with|the cat fell asleep on|"
        "my puppy barked at",
        thing="a squeaky toy|the dog lead|a slipper|a bag of treats|a toy mouse|the pet blanket|"
        "a chew bone|a new collar|the grooming brush|a rubber duck",
        place="at the vet|at puppy class|at the animal shelter|behind the sofa|"
        "in front of the pet sitter|next to the dog basket",
        remark="Pets just want|The vet prescribes|This furry rascal has earned|"
        "A happy pet gets|Cats and dogs agree on|Those little paws are begging for",
        detail="belly rubs|more treats|a long nap|a scratch behind the ears|a bowl of kibble|"
        "endless cuddles|a warm lap|a good brushing",
        hashtag="pets|catsanddogs|adoptdontshop",
    ),
    "elections": Subject(
        deed="the candidates debated|the mayor campaigned on|voters asked about|"
        "the council voted on|the opposition attacked|our candidate defended|"
        "the parties clashed over|the minister promised a vote on",
        thing="the housing bill|tax reform|the city budget|school funding|the pension plan|"
        "the minimum wage|the health policy|voting reform|the rent cap|campaign finance",
        place="at the town hall|in the election debate|at a campaign rally|ahead of polling day|"
        "in a televised hustings|before the ballot",
        remark="This election will turn on|The polls point to|Both parties are worried about|"
        "The campaign is counting on|Politicians underestimate|The vote may come down to",
        detail="undecided voters|a high turnout|postal ballots|a coalition deal|the swing seats|"
        "first-time voters|a narrow majority|tactical voting",
        hashtag="election|vote|politics",
    ),
    "weather": Subject(
        deed="forecasters warned of|we woke up to|the storm brought|the weather turned to|"
        "a cold front delivered|the weather radar showed|we sheltered from|the forecast missed",
        thing="heavy rain|gale force winds|thick snow|thunder and lightning|freezing fog|"
        "giant hail|flash floods|a blizzard|icy sleet|torrential showers",
        place="along the coast|across the valley|over the hills|all over the region|"
        "in the north|near the river",
        remark="The forecast now says|The weather service expects|Tomorrow's outlook is|"
        "Wrap up and prepare for|The barometer suggests|A weather warning is out for",
        detail="more rain|falling temperatures|another storm|strong gusts of wind|a hard frost|"
        "local flooding|snow showers|thunderstorms",
        hashtag="weather|storm|forecast",
    ),
}
