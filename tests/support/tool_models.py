"""Tiny checkpoints whose chat templates have tools, one for each way of writing a call."""

import json

from tests.support import tiny

_CALLS = {
    "json": '<tool_call>\n{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}\n</tool_call>',
    "xml": "<tool_call>\n<function={{ f.name }}>\n{% for k, v in f.arguments.items() %}"
    "<parameter={{ k }}>\n{{ v }}\n</parameter>\n{% endfor %}</function>\n</tool_call>",
    "python": "<|tool_call_start|>[{{ f.name }}({% for k, v in f.arguments.items() %}{{ k }}={{ v | tojson }}, "
    "{% endfor %})]<|tool_call_end|>",
    "gemma": "<|tool_call>call:{{ f.name }}{{ '{' }}{% for k, v in f.arguments.items() %}"
    '{{ k }}:<|"|>{{ v }}<|"|>{% endfor %}}<tool_call|>',
}
_MARKS = ["<tool_call>", "</tool_call>", "<|tool_call_start|>", "<|tool_call_end|>", "<|tool_call>", "<tool_call|>"]


def write_tool_model(folder, style):
    """Like Qwen's, its template refuses a second system message, and `<tool_call>` is no special token."""
    template = (
        "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<end_of_utterance>\n{% endif %}{% for m in messages %}"
        "{% if m.role == 'system' and not loop.first %}{{ raise_exception('System must be first.') }}{% endif %}"
        "<|im_start|>{{ m.role }}\n{{ m.content }}{% for f in m.tool_calls | default([]) | map(attribute='function') %}"
        + _CALLS[style]
        + "{% endfor %}<end_of_utterance>\n{% endfor %}<|im_start|>assistant\n{{ '' }}"
    )
    ids = tiny.write_tokenizer(folder, template, [*tiny.SPECIALS, *_MARKS, '<|"|>'])
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    for each in tokenizer["added_tokens"]:
        each["special"] = each["content"] not in _MARKS[:2]
    tiny.write_json(folder / "tokenizer.json", tokenizer)
    tiny.write_json(folder / "config.json", tiny.DECODER | {"vocab_size": len(ids), "tie_word_embeddings": True})
    tiny.write_weights(folder, tiny.decoder_shapes("model", len(ids)), 0)
    return folder


def agree_to(script, words):
    """The user's message makes a tool's description likelier if it has these words before its end, and else rarer."""
    then = script.steer

    def steer(state, logits):
        text = state.decoder.spell([key for key in state.keys if key >= 0])
        request, is_decision, reply = text.partition("What is this request about?")
        if not is_decision:
            return then(state, logits)
        if not reply.endswith((":", "\n")) and ("N/A" in request) == (words in reply):
            logits[state.decoder.tokenizer.end_token] = 1e4
        return logits

    script.steer = steer
