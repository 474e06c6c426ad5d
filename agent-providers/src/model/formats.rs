//! Selects the wire format of an API.

use super::api::ModelApi;
use super::wire::WireFormat;

pub(super) fn get_wire_format(api: ModelApi) -> &'static dyn WireFormat {
    match api {
        #[cfg(feature = "anthropic")]
        ModelApi::Anthropic => &super::anthropic::Anthropic,
        #[cfg(feature = "openai-responses")]
        ModelApi::OpenAiResponses => &super::responses::Responses,
        #[cfg(feature = "openai-chat")]
        ModelApi::OpenAiChat => &super::chat::Chat,
        #[cfg(feature = "gemini")]
        ModelApi::Gemini => &super::gemini::Gemini,
    }
}
