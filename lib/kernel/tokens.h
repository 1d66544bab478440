/* C text as tokens, with no preprocessing. Comments and spaces lie between them. */
#ifndef HD_KERNEL_TOKENS_H
#define HD_KERNEL_TOKENS_H

#include <heddle.h>
#include <string.h>

/* A token is a word, a number, a quoted literal or one other character. */
typedef struct hd_token {
    const char *at;
    uint32_t length, line;
    uint32_t directive; /* 0 outside preprocessor lines; in one, its place there, where the # is 1 */
    bool word;
} hd_token;

/* An empty token follows the last, so that it is always safe to look one ahead. */
typedef struct hd_tokens {
    hd_token *first, *end;
} hd_tokens;

/* `text` ends with a zero byte and outlives the tokens, whose `first` the caller frees. */
int hd_tokenise(const char *text, hd_tokens *tokens);

static inline bool hd_token_is(const hd_token *token, const char *text)
{
    return strncmp(token->at, text, token->length) == 0 && text[token->length] == '\0';
}

static inline bool hd_token_starts(const hd_token *token, const char *prefix)
{
    return strlen(prefix) <= token->length && memcmp(token->at, prefix, strlen(prefix)) == 0;
}

/* OpenCL's qualifiers have two spellings: this takes "__global" and also finds "global". */
static inline bool hd_token_qualifies(const hd_token *token, const char *qualifier)
{
    return hd_token_is(token, qualifier) || hd_token_is(token, qualifier + 2);
}

/* Whether the token is one of a list of words that each have a space on both sides. */
bool hd_token_among(const hd_token *token, const char *words);
int hd_token_compare(const hd_token *a, const hd_token *b);

/* The file and line that a line of the text stands for, by the #line directives before it. */
unsigned long hd_locate(const hd_tokens *tokens, unsigned long line, hd_token *file);

/* Fails with HEDDLE_BAD_ARGUMENT and "file:line: message". */
int hd_fail_at(const hd_tokens *tokens, const hd_token *token, const char *format, ...) HEDDLE_PRINTF(3, 4);

/* The two arguments of a "%.*s". */
#define HD_SPELLING(token) (int)(token)->length, (token)->at

#endif
