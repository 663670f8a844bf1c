"""Seeded screenshots, each with its exact text and a few questions about values that are printed on it."""

import random
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

SANS = "DejaVuSans.ttf"
BOLD = "DejaVuSans-Bold.ttf"
MONO = "DejaVuSansMono.ttf"

_GIVEN = ["Amara", "Bjorn", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hiroshi", "Ines", "Jonas", "Keira", "Lucio"]
_FAMILY = ["Okafor", "Lindqvist", "Moretti", "Volkov", "Yilmaz", "Haddad", "Novak", "Tanaka", "Ferreira", "Whitlock"]
_FIRMS = ["northwind", "bluefjord", "kestrel", "oakhaven", "lumenworks", "tidewater", "quillon", "redmarsh"]
_MONTHS = ["January", "March", "April", "June", "July", "September", "October", "November"]
_THINGS = ["invoice", "ledger", "parcel", "profile", "schedule", "ticket", "voucher", "report", "basket", "account"]
_VERBS = ["load", "parse", "merge", "render", "fetch", "validate", "export", "resolve"]
_CITIES = ["Lisbon", "Oslo", "Nairobi", "Osaka", "Quito", "Leeds", "Porto", "Tallinn", "Denver", "Adelaide"]


@dataclass(frozen=True)
class Question:
    """A question, and its answer exactly as printed."""

    text: str
    answer: str


@dataclass(frozen=True)
class Screenshot:
    """A drawn screen. `text` has a line for each row, in reading order, with tabs between a row's cells."""

    name: str
    image: Image.Image
    text: str
    questions: tuple[Question, ...]


@dataclass(frozen=True)
class Theme:
    """The colours of a screen."""

    paper: str
    panel: str
    ink: str
    faint: str
    accent: str
    error: str


LIGHT = Theme(paper="#ffffff", panel="#eef0f3", ink="#1d1f23", faint="#6a707a", accent="#0b5fd0", error="#c0262d")
DARK = Theme(paper="#1c1e22", panel="#2b2e35", ink="#e3e5e8", faint="#9aa1ab", accent="#6cb2ff", error="#ff7b72")


@cache
def font(name, size):
    return ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC)  # the same on every platform


class Screen:
    """A window, drawn in points from the top down, that remembers what was written on it."""

    def __init__(self, size, theme, scale, points):
        self.theme = theme
        self.points = points
        self.width = size[0]
        self.y = 0
        self.rows = []
        self.image = Image.new("RGB", (size[0] * scale, size[1] * scale), theme.paper)
        self._scale = scale
        self._draw = ImageDraw.Draw(self.image)

    def fill(self, box, colour, radius=0):
        self._draw.rounded_rectangle([edge * self._scale for edge in box], radius * self._scale, colour)

    def write(self, x, text, *, face=SANS, colour=None, larger=0, right=False):
        self._draw.text(
            (x * self._scale, (self.y + self.points) * self._scale),
            text,
            fill=colour or self.theme.ink,
            font=font(face, (self.points + larger) * self._scale),
            anchor="rs" if right else "ls",
        )
        return text

    def end_row(self, *cells, spacing=1.45):
        self.rows.append("\t".join(cells))
        self.y += round(self.points * spacing)

    def title_bar(self, title):
        self.fill((0, 0, self.width, 32), self.theme.panel)
        for index, colour in enumerate(("#ff5f57", "#febc2e", "#28c840")):
            self.fill((12 + 20 * index, 10, 24 + 20 * index, 22), colour, 6)
        self.y = 7
        self.end_row(self.write(self.width // 2 - 4 * len(title), title, colour=self.theme.faint))
        self.y = 46

    def monospaced(self, lines, colour_of):
        for line in lines:
            self.end_row(self.write(14, line, face=MONO, colour=colour_of(line)), spacing=1.35)


def screenshots(count=40, first_seed=0):
    return [screenshot(seed) for seed in range(first_seed, first_seed + count)]


def screenshot(seed):
    """Any 24 seeds in a row give every kind of screen, light and dark, at 1x and 2x."""
    rng = random.Random(seed)
    kinds = (_traceback, _mail, _settings, _table, _code, _network_log)
    turn, kind = divmod(seed, len(kinds))
    dark = (turn + kind) % 2
    scale = 1 + (turn // 2 + kind // 2) % 2
    size = (rng.randrange(860, 1100, 20), rng.randrange(560, 700, 20))
    screen = Screen(size, DARK if dark else LIGHT, scale, points=rng.randint(12, 15))
    asked = rng.sample(kinds[kind](screen, rng), rng.randint(2, 3))
    return Screenshot(
        name=f"{kinds[kind].__name__.strip('_')}-{seed}-{'dark' if dark else 'light'}-{scale}x",
        image=screen.image,
        text="\n".join(screen.rows),
        questions=tuple(Question(rng.choice(wordings), answer) for answer, *wordings in asked),
    )


def _people(rng, count):
    return [" ".join(pair) for pair in zip(rng.sample(_GIVEN, count), rng.sample(_FAMILY, count), strict=True)]


def _address(person, firm):
    return f"{person.lower().replace(' ', '.')}@{firm}.example"


def _reference(rng):
    return f"{''.join(rng.sample('ABCDEFGHKMNPRSTWXZ', 2))}-{rng.randint(1000, 9999)}-{rng.randint(1000, 9999)}"


def _ips(rng, count):
    network = rng.choice(["10.4", "10.27", "172.18", "192.168"])
    return [f"{network}.{rng.randint(0, 99)}.{host}" for host in rng.sample(range(2, 255), count)]


def _dates(rng, count):
    year = rng.randint(2021, 2026)
    month = rng.choice(_MONTHS)
    return [f"{day} {month} {year}" for day in sorted(rng.sample(range(1, 29), count))]


# Each of these draws a screen, and returns what can be asked about it: an answer, then wordings of its question.


def _traceback(screen, rng):
    firm = rng.choice(_FIRMS)
    things = rng.sample(_THINGS, 4)
    functions = [f"{verb}_{thing}" for verb, thing in zip(rng.sample(_VERBS, 4), things, strict=True)]
    numbers = rng.sample(range(11, 900), 3)
    job, earlier_job = rng.sample(range(10_000, 99_999), 2)
    error = rng.choice(
        [
            f"KeyError: '{things[3]}_id'",
            f"ValueError: expected {rng.randint(2, 9)} columns, found {rng.randint(10, 40)}",
            f"FileNotFoundError: [Errno 2] No such file or directory: '{things[3]}_{rng.randint(10, 99)}.csv'",
            f"AttributeError: 'NoneType' object has no attribute '{things[3]}'",
        ]
    )
    prompt = f"{rng.choice(_GIVEN).lower()}@{firm}:~/app$"
    lines = [
        f"{prompt} python -m {firm}.jobs --retry {rng.randint(2, 9)}",
        f"INFO job {earlier_job} finished in {rng.uniform(1, 60):.2f}s",
        f"WARNING {things[0]} cache is {rng.randint(2, 48)} hours old",
        f"ERROR job {job} failed",
        "Traceback (most recent call last):",
    ]
    for depth, number in enumerate(numbers):
        lines.append(f'  File "/srv/{firm}/{things[depth]}.py", line {number}, in {functions[depth]}')
        lines.append(f"    result = {functions[depth + 1]}(rows[{rng.randint(0, 9)}], strict=True)")
    screen.title_bar("Terminal")
    screen.monospaced([*lines, error, prompt], lambda line: screen.theme.error if "error" in line.lower() else None)
    return [
        (error, "What is the last line of the traceback?", "What is the exact error message, with its type?"),
        (str(job), "Which job failed?", "What is the number of the job that failed?"),
        (str(numbers[1]), f"Which line of {things[1]}.py is in the traceback?", f"What line is {functions[1]} at?"),
    ]


def _code(screen, rng):
    thing, other = rng.sample(_THINGS, 2)
    verb, other_verb = rng.sample(_VERBS, 2)
    retries, timeout, batch = map(str, rng.sample(range(12, 600), 3))
    live, test = (f"https://{host}.{rng.choice(_FIRMS)}.example/v{rng.randint(1, 4)}" for host in ("api", "sandbox"))
    source = f"""import json
from pathlib import Path

MAX_RETRIES = {retries}
TIMEOUT_SECONDS = {timeout}
BATCH_SIZE = {batch}
BASE_URL = "{live}"
TEST_URL = "{test}"


class {thing.title()}Store:
    def {verb}_{thing}(self, path: Path) -> dict:
        # Skip any {other} that has no total.
        found = {{}}
        for item in json.loads(path.read_text()):
            if item["total"] > {rng.randint(0, 99)}:
                found[item["id"]] = self.{other_verb}(item)

        return found"""
    screen.title_bar(f"{thing}_store.py")
    colours = {"#": screen.theme.faint, "def": screen.theme.accent, "class": screen.theme.accent}
    screen.monospaced(source.split("\n"), lambda line: colours.get(line.strip().partition(" ")[0]))
    return [
        (timeout, "What is TIMEOUT_SECONDS set to?", "How many seconds is the timeout?"),
        (batch, "What is the value of BATCH_SIZE?", "What batch size does this code use?"),
        (live, "What is the base URL?", "Which address is BASE_URL set to?"),
        (f"{thing.title()}Store", "What is the class called?", "What is the name of the class defined here?"),
    ]


def _network_log(screen, rng):
    hosts = rng.sample(["billing", "gateway", "search", "mailer", "archive", "metrics", "registry"], 5)
    *addresses, refused = _ips(rng, 6)
    ports = rng.sample(range(1024, 9999), 5)
    states = [rng.choice(["running", "stopped", "starting"]) for _ in hosts]
    table = [("NAME", "ADDRESS", "PORT", "STATE"), *zip(hosts, addresses, ports, states, strict=True)]
    lines = ["$ cluster list --wide", *(f"{name:<12}{ip:<18}{port:<8}{state}" for name, ip, port, state in table), ""]
    lines.append("$ tail -n 4 /var/log/auth.log")
    events = [f"accepted key for {rng.choice(_GIVEN).lower()} from {ip}" for ip in rng.sample(addresses, 3)]
    events.insert(rng.randint(0, 3), f"refused connection from {refused}")
    hour = rng.randint(10, 23)
    for minute, event in zip(sorted(rng.sample(range(60), 4)), events, strict=True):
        lines.append(f"{hour}:{minute:02}:{rng.randint(0, 59):02} sshd[{rng.randint(300, 9999)}]: {event}")
    screen.title_bar("Terminal")
    screen.monospaced(lines, lambda line: screen.theme.accent if line.startswith("$") else None)
    one, other = rng.sample(range(5), 2)
    return [
        (addresses[one], f"What is the IP address of {hosts[one]}?", f"Which address does {hosts[one]} have?"),
        (str(ports[other]), f"Which port does {hosts[other]} use?", f"What port is {hosts[other]} listening on?"),
        (refused, "Which IP address was refused?", "Where did the refused connection come from?"),
    ]


def _mail(screen, rng):
    theme = screen.theme
    sender, reader, driver = _people(rng, 3)
    firm, home = rng.sample(_FIRMS, 2)
    order = _reference(rng)
    ticket = _reference(rng)
    sent, arrives, deadline = _dates(rng, 3)
    support = f"{rng.choice(['help', 'returns', 'care', 'support'])}@{firm}.example"
    total = f"${rng.uniform(20, 900):.2f}"
    screen.title_bar("Mail")
    screen.fill((0, 33, 170, 2000), theme.panel)
    for folder in ("Inbox", "Starred", "Drafts", "Sent", "Archive", "Junk"):
        screen.end_row(screen.write(20, folder), spacing=2.3)
    screen.y = 56
    screen.end_row(screen.write(196, "Your order is on its way", face=BOLD, larger=6), spacing=2.6)
    for label, value in (("From:", _address(sender, firm)), ("To:", _address(reader, home)), ("Date:", sent)):
        screen.end_row(screen.write(196, label, colour=theme.faint), screen.write(262, value))
    screen.fill((196, screen.y + 8, screen.width - 24, screen.y + 9), theme.panel)
    screen.y += 24
    body = f"""Hello {reader.split()[0]},

Thank you for shopping with us. Your order {order} left our warehouse
in {rng.choice(_CITIES)} today and should arrive on {arrives}. Your driver
will be {driver}. We charged {total} to your card, which includes
${rng.uniform(2, 15):.2f} for delivery.

Your earlier question, ticket {ticket}, is now closed. To return
anything, write to {support} before {deadline}.

Kind regards,
{sender}"""
    for line in body.split("\n"):
        screen.end_row(screen.write(196, line))
    return [
        (order, "What is the order number?", "What's my order number?", "Which order has been shipped?"),
        (support, "Which e-mail address do I write to for a return?", "Where should I email to return something?"),
        (arrives, "When should the order arrive?", "What is the delivery date?"),
        (driver, "Who is the driver?", "What is the name of the delivery driver?"),
        (total, "How much was charged to the card?", "What did I pay in total?"),
    ]


def _settings(screen, rng):
    theme = screen.theme
    address, router, dns = _ips(rng, 3)
    owner, helper = _people(rng, 2)
    firm = rng.choice(_FIRMS)
    groups = {
        "Network": {"IP address": address, "Router": router, "DNS server": dns, "Proxy port": rng.randint(1024, 9999)},
        "Account": {"Owner": owner, "Sign-in e-mail": _address(owner, firm), "Recovery e-mail": _address(helper, firm)},
        "Device": {
            "Serial number": _reference(rng),
            "Asset tag": _reference(rng),
            "Firmware version": f"{rng.randint(1, 19)}.{rng.randint(0, 9)}.{rng.randint(0, 40)}",
            "Screen timeout": f"{rng.choice([2, 5, 10, 15, 30])} minutes",
        },
    }
    screen.title_bar("Settings")
    screen.fill((0, 33, 190, 2000), theme.panel)
    for pane in ("General", "Appearance", "Notifications", "Privacy", "Sound", "Keyboard", "Updates"):
        screen.end_row(screen.write(22, pane), spacing=2.5)
    screen.y = 54
    asked = []
    for heading in rng.sample(list(groups), 3):
        screen.end_row(screen.write(220, heading, face=BOLD, larger=2), spacing=2.1)
        for label, value in groups[heading].items():
            shown = screen.write(screen.width - 44, str(value), colour=theme.faint, right=True)
            screen.end_row(screen.write(232, label), shown, spacing=2.1)
            screen.fill((232, screen.y - 7, screen.width - 44, screen.y - 6), theme.panel)
            name = label if label[1].isupper() else label.lower()
            asked.append((shown, f"What is the {name}?", f"What does it show for {label}?", f"Tell me the {name}."))
        screen.y += 12
    return asked


def _table(screen, rng):
    count = rng.randint(7, 10)
    rows = [
        (
            _reference(rng),
            person,
            city,
            f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            str(rng.randint(1, 40)),
        )
        for person, city in zip(_people(rng, count), rng.sample(_CITIES, count), strict=True)
    ]
    rows = [(*row, f"{rng.uniform(10, 9000):,.2f}") for row in rows]
    screen.title_bar("Orders")
    screen.end_row(screen.write(24, f"Open orders ({count})", face=BOLD, larger=5), spacing=3)
    edges = [round(screen.width * share) for share in (0.03, 0.2, 0.42, 0.57, 0.8, 0.96)]
    for index, row in enumerate([("Order", "Customer", "City", "Shipped", "Items", "Amount"), *rows]):
        if index % 2 == 0:
            screen.fill((12, screen.y - 6, screen.width - 12, screen.y + screen.points + 10), screen.theme.panel)
        face = SANS if index else BOLD
        cells = [screen.write(edges[at], cell, face=face, right=at > 3) for at, cell in enumerate(row)]
        screen.end_row(*cells, spacing=2.3)
    first, second, third, fourth = rng.sample(rows, 4)
    return [
        (first[5], f"What is the amount for {first[1]}?", f"How much is {first[1]}'s order?"),
        (second[1], f"Who placed order {second[0]}?", f"Which customer has order {second[0]}?"),
        (third[0], f"What is the number of the order going to {third[2]}?", f"What is {third[1]}'s order number?"),
        (fourth[3], f"When was {fourth[1]}'s order shipped?", f"On what date did order {fourth[0]} ship?"),
    ]
