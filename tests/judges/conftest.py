import pytest

from wellspoken.data import Conversation, Message, Prompt
from wellspoken.generation.reply import Completion, Query, Reply

_ROLES = {"S": "system", "U": "user", "A": "assistant", "T": "tool"}


def _messages(lines):
    return tuple(
        line if isinstance(line, Message) else Message(_ROLES[line[0]], line[3:]) for line in lines
    )


@pytest.fixture(scope="session")
def chat():
    """Makes a conversation from lines such as "U: Hello", with S, U, A or T for the role."""
    return lambda *lines, **options: Conversation(_messages(lines), **options)


@pytest.fixture(scope="session")
def reply():
    """Makes a reply from its text and the lines before it."""

    def make(text, *lines, cut_off=None, tool_calls=()):
        query = Query(Prompt(_messages(lines)), Message("assistant", ""))
        said = Message("assistant", text, tool_calls=tool_calls)
        return Reply.of(query, Completion(said, cut_off))

    return make


@pytest.fixture(scope="session")
def shop(chat):
    """Support chats in which the agent has tools, and states one price again and again."""
    people = ["Chloe Zhang", "Albert Sanders", "Joyce Wu", "Norman Bouchard"]
    return [
        chat(
            "A: Welcome to Brightway. How can I help you?",
            "U: I forgot my password and I want to check my order.",
            "A: Can I have your name and email?",
            f"U: I am {people[number % 4]}, and it is buyer{number}@mail.com",
            f"T: Account has been pulled up for {people[number % 4]}.",
            "U: What does it cost to stay a member?",
            "A: Your membership costs $40 a year.",
            "U: Thanks, that is all I needed.",
            "A: Have a good day.",
        )
        for number in range(40)
    ]


@pytest.fixture(scope="session")
def faults_of(reply):
    """The words that a judge quotes for one fault of one reply."""

    def find(judge, name, text, *lines, **options):
        (assessed,) = judge.assess([reply(text, *lines, **options)])
        assert all(fault.words in text for fault in assessed.faults)
        return [fault.words for fault in assessed.faults if fault.name == name]

    return find
