package feishu

import (
	"regexp"
	"testing"
)

func FuzzAnAttachmentIsFetchedOnlyFromItsMessage(f *testing.F) {
	f.Add("post", `{"title":"t","content":[[{"tag":"img","image_key":"../a?b"},{"tag":"at","user_id":"@_user_1"}]]}`)
	f.Add("file", `{"file_key":"a/#b"}`)
	f.Add("interactive", `{"elements":[[{"tag":"text","text":"@_all"}]]}`)
	own := regexp.MustCompile(`^` + regexp.QuoteMeta(messagePath("id")) + `/resources/[^/?#]*\?type=(file|image)$`)
	f.Fuzz(func(t *testing.T, kind, content string) {
		_, attachments := readContent("id", kind, content, nil)
		for _, a := range attachments {
			if a.Ref != "" && !own.MatchString(a.Ref) {
				t.Errorf("%s would fetch %q", content, a.Ref)
			}
		}
	})
}
