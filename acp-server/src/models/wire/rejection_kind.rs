//! Sorts a server's errors by their status and their words.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RejectionKind {
    /// A rate limit, an overload or a fault of the server's.
    Transient,
    Quota,
    Key,
    NotFound,
    TooLong,
    Signature,
    Content,
    /// The error mentions images, as a tool's or a model's name may do too.
    Image,
    Other,
}

/// Lower-case error codes and phrases that override the HTTP status.
const QUOTA_PATTERNS: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "spend_limit",
    "usage_limit_reached",
    "api usage limit",
    "spending limit",
    "budget_exceeded",
    "credit balance",
    "insufficient balance",
    // Gemini words all its limits alike; only the quota's id shows a daily limit.
    "perday",
];
const KEY_PATTERNS: &[&str] = &[
    "api_key_invalid",
    "invalid_api_key",
    "authentication_error",
    "incorrect api key",
    "invalid api key",
];

/// How each server says that a request does not fit.
const LENGTH_PATTERNS: &[&str] = &[
    // OpenAI, DeepSeek, OpenRouter, Mistral, vLLM, Ollama, LM Studio
    "context_length_exceeded",
    "context length",
    "context window",
    // vLLM
    "maximum model length",
    // llama.cpp
    "exceed_context_size",
    "context size",
    // Anthropic, Bedrock, Ollama
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "context limit",
    "request_too_large",
    // Gemini
    "exceeds the maximum number of tokens",
    // xAI, Groq, Moonshot
    "maximum prompt length",
    "reduce the length of the messages",
    "model token limit",
    // DashScope, Z.ai, Copilot
    "range of input length",
    "prompt exceeds max length",
    "max_prompt_tokens_exceeded",
    "prompt token count",
    // Other wordings
    "context_window_exceeded",
    "exceed max message tokens",
    "input length exceeds",
    "input tokens exceed",
    "maximum allowed input length",
    "too many input tokens",
    "too many tokens",
    "`inputs` tokens + `max_new_tokens`",
];

const SIGNATURE_PATTERNS: &[&str] = &[
    // Anthropic
    "invalid `signature`",
    "`redacted_thinking` block",
    // OpenAI, xAI
    "encrypted_content",
    "encrypted content",
    // Gemini
    "thought signature",
    "thought_signature",
];

/// Evidence that a message of the request is the reason. Only then is the message left out.
const CONTENT_PATTERNS: &[&str] = &[
    "content exists risk",
    "content filter",
    "content_filter",
    "content management policy",
    "content policy",
    "content_policy",
    "data_inspection_failed",
    "flagged",
    "invalid_prompt",
    "sensitive content",
    "string_above_max_length",
];

/// Identify a transient error that has no status.
const TRANSIENT_PATTERNS: &[&str] = &[
    "overloaded",
    "rate_limit",
    "rate limit",
    "server_error",
    "api_error",
    "internal",
    "timeout",
    "unavailable",
];

impl RejectionKind {
    /// `body` is in lower case.
    pub(super) fn of(status: Option<u16>, body: &str) -> Self {
        let has = |patterns: &[&str]| patterns.iter().any(|pattern| body.contains(pattern));
        match status {
            // Groq has discarded a malformed call, and quotes it. Sampling again usually helps.
            _ if has(&["tool_use_failed"]) => Self::Transient,
            Some(413) => Self::TooLong,
            None | Some(400 | 422 | 500) if has(LENGTH_PATTERNS) => Self::TooLong,
            None | Some(400 | 422) if has(SIGNATURE_PATTERNS) => Self::Signature,
            // llama.cpp and Ollama give these the status of a fault that passes.
            Some(500) if has(&["image input"]) => Self::Image,
            Some(500) if has(&["requires --jinja"]) => Self::Other,
            Some(408 | 500..) => Self::Transient,
            Some(402) => Self::Quota,
            _ if has(QUOTA_PATTERNS) => Self::Quota,
            Some(429) => Self::Transient,
            Some(401 | 403) => Self::Key,
            // OpenRouter has no route for an image to a model that takes none.
            Some(404) if has(&["image input"]) => Self::Image,
            Some(300..=399 | 404 | 405) => Self::NotFound,
            _ if has(&["model_not_found"]) => Self::NotFound,
            _ if has(KEY_PATTERNS) => Self::Key,
            None if has(TRANSIENT_PATTERNS) => Self::Transient,
            _ if has(CONTENT_PATTERNS) => Self::Content,
            _ if has(&["image", "multimodal"]) => Self::Image,
            _ => Self::Other,
        }
    }
}
