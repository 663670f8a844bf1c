"""How often a model that was not trained on tools picks the right one, or none. The requests are model-labelled.

python -m tests.bench.tool_choice [MODEL]
"""

import sys

from beholder_engine import Library, Message, Options, Tool, Tools

TOOLS = {
    Tool("play_music", "Play a song or an album"): (
        "Put on some Miles Davis.",
        "I want to hear Abbey Road.",
        "Play something calm.",
        "Can you queue up Bohemian Rhapsody?",
    ),
    Tool("create_event", "Add an event to the calendar"): (
        "Schedule a meeting with Priya on Monday at 3.",
        "Put the dentist in my diary for 9 May.",
        "Block Friday afternoon for the workshop.",
        "Add Mum's birthday party to my calendar.",
    ),
    Tool("convert_currency", "Convert an amount between two currencies"): (
        "How much is 50 euros in yen?",
        "Change 200 dollars to pounds.",
        "What would 1,000 pesos be in francs?",
        "I have 30 CAD, what is that in USD?",
    ),
    Tool("track_parcel", "Find where a shipped package is"): (
        "Where is my order 99812?",
        "Has the delivery left the depot yet?",
        "Track shipment JD0042.",
        "When will my parcel arrive?",
    ),
    Tool("set_lights", "Turn the lights in a room on or off"): (
        "Switch off the kitchen lamp.",
        "It is too dark in the bedroom.",
        "Lights on in the hall, please.",
        "Kill the lights downstairs.",
    ),
    None: (
        "Hi there, how are you?",
        "What is the tallest mountain?",
        "Explain photosynthesis briefly.",
        "Give me a word that rhymes with cat.",
        "Who painted the Mona Lisa?",
        "That was great, goodbye.",
        "How do I boil an egg?",
        "Is a whale a fish?",
        "What does 'ephemeral' mean?",
        "Tell me a short story.",
    ),
}


def main():
    context = Library().load(*sys.argv[1:2]).context(store=False)
    guide = Tools([tool for tool in TOOLS if tool])
    for tool, requests in TOOLS.items():
        picked = []
        for request in requests:
            events = context.ask([Message("user", request)], Options(max_tokens=4), guide=guide)
            picked.append(next((each.name for each in events if hasattr(each, "name")), None))
        wanted = tool and tool.name
        print(wanted, f"{picked.count(wanted)} of {len(picked)}", picked)


if __name__ == "__main__":
    main()
