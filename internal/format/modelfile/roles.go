package modelfile

import (
	"slices"
	"strconv"
	"strings"
)

// A role says how much of a tensor is read to produce one token of text.
//
// No format records that, so it is told from the tensor's name. A name is a path
// through the model, such as "model.layers.3.mlp.up_proj.weight".
type role int

const (
	// dense tensors are read whole.
	dense role = iota
	// head is the output layer. It is read whole too.
	head
	// embeddings is the table with a row for each token. One row is read, unless
	// the table also serves as the output layer.
	embeddings
	// expert tensors are read only by the tokens that are sent to them.
	expert
	// unread tensors give a token one row, or nothing.
	unread

	roles // the number of them
)

var (
	// languageModels are the names of the part that writes text, in a model with other parts.
	languageModels = []string{"language_model", "text_model", "llm"}

	// otherParts are the words that mark a part for images or sound, or one that
	// guesses at later tokens (multi-token prediction). Such a part runs once for
	// a prompt, or only on request.
	otherParts = []string{
		"vision", "visual", "image", "img", "video", "vit", "vpm", "vqmodel", "perceiver", "resampler", "qformer",
		"audio", "speech", "apm", "talker", "token2wav", "code2wav", "tts", "codec", "vocoder", "t2u",
		"projector", "connector", "aligner", "merger", "sam", "AR", "generation",
		"mtp", "nextn",
	}

	heads = []string{"lm_head", "embed_out", "proj_out", "output_projection", "output_layer", "lm_loss", "unembed"}

	tokenTables = []string{
		"token_embd", "embed_tokens", "wte", "word_embeddings", "tok_embeddings", "embed_in",
		"embeddings", "embedding", "embed", "shared", "tokens_embed", "word_embedding",
	}

	// otherTables have a row for each position, or a further row for each token.
	otherTables = []string{
		"position_embd", "wpe", "embed_positions", "position_embeddings", "positions_embed",
		"per_layer_token_embd", "embed_tokens_per_layer",
	}

	// crossAttentions look at the encoder's result. Its keys and values are worked out once.
	crossAttentions = []string{"encoder_attn", "EncDecAttention", "cross_attn", "cross_attention"}
	keysAndValues   = []string{"k_proj", "v_proj", "k", "v"}
)

// A path is the steps of a tensor's name.
type path []string

func (p path) has(names ...string) bool {
	return slices.ContainsFunc(p, func(step string) bool { return slices.Contains(names, step) })
}

// hasWord is like has, but also looks inside a step such as "vision_tower".
func (p path) hasWord(words ...string) bool {
	return slices.ContainsFunc(p, func(step string) bool { return path(strings.Split(step, "_")).has(words...) })
}

// module returns the last step but one, which names the layer that holds the tensor.
func (p path) module() string { return p[max(len(p)-2, 0)] }

// numberAfter returns the number that follows one of the names, or -1.
func (p path) numberAfter(names ...string) int64 {
	for i, step := range p[:len(p)-1] {
		if n, err := strconv.ParseInt(p[i+1], 10, 64); err == nil && slices.Contains(names, step) {
			return n
		}
	}
	return -1
}

func isInLanguageModel(name string) bool {
	return path(strings.Split(name, ".")).has(languageModels...)
}

func roleOf(t tensor, c *config) role {
	p := path(strings.Split(t.name, "."))
	inLayer := p.numberAfter("layers", "layer", "blocks", "block", "blk", "h") >= 0
	switch {
	case isUnread(p, c):
		return unread
	case isExpert(t, p, c):
		return expert
	case p[len(p)-1] == "bias":
		return dense // An output layer may have a bias, and borrow its matrix from the table.
	case slices.Contains(heads, p.module()) || (len(p) == 2 && p.has("output", "head")):
		return head
	case slices.Contains(tokenTables, p.module()) && !inLayer:
		return embeddings
	}

	// A family may have names of its own. Outside the layers, only the table and
	// the output layer have a row for each token.
	isMatrix := len(t.shape) == 2
	isTable := isMatrix && p.hasWord("embed", "embedding", "embeddings") && !p.hasWord("proj", "projection", "layer")
	hasRowPerToken := isMatrix && !inLayer && t.shape[0] == c.vocabulary
	switch {
	case isTable && hasRowPerToken:
		return embeddings
	case isTable:
		return unread
	case hasRowPerToken:
		return head
	}
	return dense
}

func isUnread(p path, c *config) bool {
	switch {
	case p.hasWord(otherParts...) || p.has(otherTables...):
		return true
	case p[:1].has("v", "a", "mm", "enc"):
		return true // These are GGUF's names for vision, audio, their projector, and an encoder.
	case c.architecture == "cosmos3_omni" && p[0] == "blocks":
		return true // This family's vision tower has no name of its own.
	case c.layers > 0 && p.numberAfter("layers", "blk") >= c.layers:
		return true
	case c.experts > 0 && p.numberAfter("experts") >= c.experts:
		return true // The further experts are for images.
	case c.hasEncoder && p.has(crossAttentions...) && p.has(keysAndValues...):
		return true
	}
	// The encoder may hold the table of embeddings that the decoder shares.
	return c.hasEncoder && p.has("encoder", "text_encoder") && !slices.Contains(tokenTables, p.module())
}

// isExpert knows experts by their name, or as a stack with one matrix for each.
func isExpert(t tensor, p path, c *config) bool {
	if p.hasWord("shared", "shexp") || p.has("router") {
		return false // Every token uses these.
	}
	isStack := c.experts > 1 && len(t.shape) >= 3 && t.shape[0] == c.experts && p.hasWord("moe", "mlp", "feed")
	return isStack || p.hasWord("experts", "exps")
}

// isBuffer reports a tensor that older checkpoints store, though it is no weight:
// a mask, or a table that follows from the configuration.
func isBuffer(t tensor) bool {
	isMask := strings.HasSuffix(t.name, ".bias") && len(t.shape) == 4 && t.shape[0] == 1 && t.shape[1] == 1
	return isMask || path(strings.Split(t.name, ".")).has("masked_bias", "causal_mask", "inv_freq", "position_ids")
}
