//! The styles of an owned block type.

use cssparser::{ParseError, Parser, Token};

use crate::cms::schema::scalar::SCRIPT_ERROR;
use crate::cms::validation::quote_input;

const MAX_BYTES: usize = 8 * 1024;
const ALLOWED_AT_RULES: &str = "media container supports";

/// None of these loads anything or runs anything.
const ALLOWED_FUNCTIONS: &str = "var calc min max clamp rgb rgba hsl hsla oklch color-mix linear-gradient \
    radial-gradient conic-gradient repeat minmax fit-content translate translatex translatey scale \
    rotate cubic-bezier steps blur brightness grayscale drop-shadow counter circle inset polygon \
    not is where has nth-child nth-last-child nth-of-type lang dir";

/// Checks that `css` is safe inside a `@scope` rule in its own `<style>`, and loads no resources.
pub(in crate::authoring) fn validate_css(css: &str) -> Result<(), String> {
    if css.len() > MAX_BYTES {
        return Err(format!("it has {} bytes; the most is {MAX_BYTES}", css.len()));
    }
    if css.contains("</") || css.contains("<!") {
        return Err(format!("it holds HTML. Write only CSS rules; {SCRIPT_ERROR}"));
    }
    if css.contains("{{") {
        return Err("it cannot hold fields or member data".into());
    }
    let mut first_error = None;
    let result = validate_tokens(&mut Parser::new(css), true, &mut first_error);
    match (first_error, result) {
        (Some(first_error), _) => Err(first_error),
        (None, Err(_)) => Err("its brackets are nested too deeply".into()),
        (None, Ok(())) => Ok(()),
    }
}

fn validate_tokens(
    parser: &mut Parser<'_>,
    is_top_level: bool,
    first_error: &mut Option<String>,
) -> Result<(), ParseError<()>> {
    let mut previous = Token::CurlyBracketBlock;
    while let Ok(token) = parser.next().cloned() {
        let starts_rule =
            is_top_level && matches!(previous, Token::CurlyBracketBlock | Token::Comma);
        let error = match &token {
            Token::AtKeyword(name) if !is_in_list(ALLOWED_AT_RULES, name) => Some(format!(
                "{} is not allowed. Use @media, @container or @supports",
                quote_input(name)
            )),
            Token::Function(name) if !is_in_list(ALLOWED_FUNCTIONS, name) => {
                Some(format!("the function {} is not allowed", quote_input(name)))
            }
            Token::UnquotedUrl(_) => Some("`url` is not allowed. Use an image field".into()),
            Token::Ident(name)
                if (starts_rule && is_in_list("html body", name))
                    || (previous == Token::Colon && name.eq_ignore_ascii_case("root")) =>
            {
                Some(format!("`{name}` is outside the block. Style only its own elements"))
            }
            token if token.is_parse_error() => Some("a bracket or quote is unmatched".into()),
            _ => None,
        };
        if error.is_some() {
            *first_error = error;
            return Err(ParseError::custom(()));
        }
        if opens_block(&token) {
            parser.parse_nested_block(|inner| validate_tokens(inner, false, first_error))?;
        }
        previous = token;
    }
    Ok(())
}

fn is_in_list(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

pub(in crate::authoring) fn opens_block(token: &Token<'_>) -> bool {
    matches!(
        token,
        Token::Function(_)
            | Token::ParenthesisBlock
            | Token::SquareBracketBlock
            | Token::CurlyBracketBlock
    )
}
