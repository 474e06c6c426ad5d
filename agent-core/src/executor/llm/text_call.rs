//! Detects a tool call that a model wrote into its reply's text.
//!
//! This happens when a server's parser does not match the model's chat template, and when a small
//! model imitates the format. The patterns do not parse the call, so they also find one that is
//! malformed or cut off.

use std::sync::LazyLock;

use regex::Regex;

/// A pattern's capture group, if it has one, is the tool's name.
const PATTERNS: [&str; 6] = [
    // The markup with which chat templates open a call. A backtick before it makes it a mention.
    r"(?:^|[^`])(?:<(?:tool|function)_calls?>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call|<｜tool▁call|to=functions\.)",
    // A reply that starts with a call as JSON, even to a tool that does not exist.
    r#"^\s*(?:```(?-u:\w)*\s*)?\[?\s*\{\s*"name"\s*:\s*"[^"]+"\s*,\s*"arguments"\s*:"#,
    r#"["'](?:name|tool|function|action)["']\s*:\s*["']([^"']+)["']\s*,\s*["'](?:arguments|parameters|input|args|action_input)["']\s*:"#,
    r#"\{\s*"(?:arguments|parameters)"\s*:(?s:.)*\}\s*,\s*"name"\s*:\s*"([^"]+)""#,
    r#"<invoke name="([^"]+)""#,
    // A line that is a function call, or a name and a JSON object.
    r#"(?m)^[ \t\[]*([A-Za-z0-9_-]+)(?:\(\s*(?:\{|\)\]?\s*$|(?-u:\w)+\s*=)|[ \t]*\{\s*["}])"#,
];

static REGEXES: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PATTERNS.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect());

/// Whether `text` contains a tool call. `is_tool` returns whether a name is a registered tool's.
pub(crate) fn contains_tool_call(text: &str, is_tool: impl Fn(&str) -> bool) -> bool {
    text.contains(['{', '<', '(', '[', '='])
        && REGEXES.iter().any(|regex| {
            regex
                .captures_iter(text)
                .any(|captures| captures.get(1).is_none_or(|name| is_tool(name.as_str())))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(text: &str) -> bool {
        contains_tool_call(text, |name| name == "create_entity")
    }

    #[test]
    fn all_patterns_compile() {
        assert_eq!(REGEXES.len(), PATTERNS.len());
    }

    #[test]
    fn contains_tool_call_finds_each_format() {
        for text in [
            r#"{"name": "create_entity", "arguments": {"title": "News"}}"#,
            r#"[{"name":"make_page","arguments":{}}]"#,
            "I will draft it.\n```json\n{\"name\": \"create_entity\", \"parameters\": {\"title\": \"Ne",
            r#"{"arguments": {"title": "News"}, "name": "create_entity"}"#,
            r#"{"type": "function", "function": {"name": "create_entity", "arguments": "{}"}}"#,
            "{'name': 'create_entity', 'arguments': {}}",
            "<tool_call>\n{\"name\": \"anything\"}\n</tool_call>",
            "Sure. <function=create_entity><parameter=title>News</parameter></function>",
            "[TOOL_CALLS]create_entity[ARGS]{}",
            "<|python_tag|>create_entity()",
            "<｜tool▁calls▁begin｜>",
            r#"<invoke name="create_entity">"#,
            r#"[create_entity(title="News")]"#,
            "Next:\ncreate_entity {\"title\": \"News\"}",
        ] {
            assert!(detect(text), "not detected: {text}");
        }
    }

    #[test]
    fn contains_tool_call_accepts_answers_that_mention_tools_or_json() {
        for text in [
            "I used create_entity (twice) to draft both pages.",
            "create_entity (the drafting tool) was refused.",
            "The post explains the `<tool_call>` tag.",
            r#"Use this: {"name": "Harbour Library", "address": "Quay 1"}"#,
            r#"The API takes {"name": "getWeather", "parameters": {}}."#,
            "```js\nrender({\"title\": \"News\"})\n```",
        ] {
            assert!(!detect(text), "detected: {text}");
        }
    }
}
