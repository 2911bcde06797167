package agents

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"mcpconsole/cmd/mcpconsole/internal/rig"
)

type object = rig.Object

// An api is the wire format of one model vendor.
type api struct {
	// pathSuffix ends the lower-cased path of a request for a turn.
	pathSuffix string
	// tools lists the names of the tools that a request offers.
	tools func(body gjson.Result) []string
	// result finds what a request tells the model about the call with an id.
	result func(body gjson.Result, id string) gjson.Result
	reply  func(w http.ResponseWriter, r *request, t turn)
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

var anthropicMessages = api{
	pathSuffix: "/messages",
	tools:      func(body gjson.Result) []string { return texts(body.Get("tools.#.name")) },
	result: func(body gjson.Result, id string) gjson.Result {
		return body.Get(fmt.Sprintf("messages.#.content|@flatten|#(tool_use_id==%q).content", id))
	},
	reply: func(w http.ResponseWriter, r *request, t turn) {
		usage := object{"input_tokens": 10, "output_tokens": 1}
		block := object{"type": "text", "text": ""}
		delta := object{"type": "text_delta", "text": t.text}
		stop := "end_turn"
		if t.isCall() {
			block = object{"type": "tool_use", "id": t.id, "name": t.call.Name, "input": object{}}
			delta = object{"type": "input_json_delta", "partial_json": encode(t.call.Arguments)}
			stop = "tool_use"
		}
		message := object{
			"id": "msg_" + t.id, "type": "message", "role": "assistant", "model": r.body.Get("model").Str, "usage": usage, "content": []object{},
		}
		if !r.body.Get("stream").Bool() {
			// Only requests outside the conversation are not streamed.
			message["content"] = []object{{"type": "text", "text": t.text}}
			message["stop_reason"] = stop
			writeJSON(w, message)
			return
		}
		writeEvents(w,
			object{"type": "message_start", "message": message},
			object{"type": "content_block_start", "index": 0, "content_block": block},
			object{"type": "content_block_delta", "index": 0, "delta": delta},
			object{"type": "content_block_stop", "index": 0},
			object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
			object{"type": "message_stop"})
	},
}

var openAIResponses = api{
	pathSuffix: "/responses",
	tools: func(body gjson.Result) (names []string) {
		// The tools that a search has found are in the input, and a namespace holds tools of its own.
		for _, tool := range body.Get("[tools,input.#.tools]|@flatten:{\"deep\":true}").Array() {
			names = append(names, cmp.Or(tool.Get("name").Str, tool.Get("type").Str))
			names = append(names, texts(tool.Get("tools.#.name"))...)
		}
		return names
	},
	result: func(body gjson.Result, id string) gjson.Result {
		return body.Get(fmt.Sprintf(`input.#(call_id==%q)#|#(type%%"*_output")|[output,tools]|0`, id))
	},
	reply: func(w http.ResponseWriter, _ *request, t turn) {
		item := object{"call_id": t.id, "name": t.call.Name}
		switch text, isText := t.call.Arguments.(string); {
		case !t.isCall():
			item = object{"type": "message", "role": "assistant", "id": "msg_" + t.id, "content": []object{{"type": "output_text", "text": t.text}}}
		case t.call.Name == codexSearch:
			item = object{"type": "tool_search_call", "call_id": t.id, "execution": "client", "arguments": t.call.Arguments}
		case isText:
			item["type"] = "custom_tool_call"
			item["input"] = text
		default:
			item["type"] = "function_call"
			item["arguments"] = encode(t.call.Arguments)
		}
		if t.call.Namespace != "" {
			item["namespace"] = t.call.Namespace
		}
		usage := object{"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
		writeEvents(w,
			object{"type": "response.created", "response": object{"id": t.id}},
			object{"type": "response.output_item.done", "item": item},
			object{"type": "response.completed", "response": object{"id": t.id, "usage": usage}})
	},
}

var openAIChat = api{
	pathSuffix: "/chat/completions",
	tools:      func(body gjson.Result) []string { return texts(body.Get("tools.#.function.name")) },
	result: func(body gjson.Result, id string) gjson.Result {
		return body.Get(fmt.Sprintf("messages.#(tool_call_id==%q).content", id))
	},
	reply: func(w http.ResponseWriter, r *request, t turn) {
		delta := object{"role": "assistant", "content": t.text}
		finish := "stop"
		if t.isCall() {
			function := object{"name": t.call.Name, "arguments": encode(t.call.Arguments)}
			delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": t.id, "type": "function", "function": function}}}
			finish = "tool_calls"
		}
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		writeEvents(w, object{"id": t.id, "object": "chat.completion.chunk", "model": r.body.Get("model").Str, "choices": []object{choice}})
		fmt.Fprint(w, "data: [DONE]\n\n")
	},
}

var geminiContent = api{
	pathSuffix: "generatecontent",
	tools: func(body gjson.Result) []string {
		return texts(body.Get("tools.#.functionDeclarations.#.name|@flatten"))
	},
	result: func(body gjson.Result, id string) gjson.Result {
		// Gemini CLI puts the tool's name before the id. The response has one key, "output" or "error".
		return body.Get(fmt.Sprintf(`contents.#.parts|@flatten|#(functionResponse.id%%"*%s").functionResponse.response|@values|0`, id))
	},
	reply: func(w http.ResponseWriter, r *request, t turn) {
		part := object{"text": t.text}
		if t.isCall() {
			part = object{"functionCall": object{"id": t.id, "name": t.call.Name, "args": t.call.Arguments}}
		} else if r.body.Get("generationConfig.responseMimeType").Str == "application/json" {
			part = object{"text": "{}"}
		}
		parts := []object{part}
		for i := range t.call.Copies {
			parts = append(parts, object{"functionCall": object{"id": fmt.Sprint(t.id, "_copy", i), "name": t.call.Name, "args": t.call.Arguments}})
		}
		response := object{
			"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
			"usageMetadata": object{"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11},
		}
		if strings.Contains(r.url, "stream") {
			writeEvents(w, response)
		} else {
			writeJSON(w, response)
		}
	},
}
