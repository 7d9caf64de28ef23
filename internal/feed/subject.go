package feed

import (
	"github.com/swimd/swimd/httpapi/api"
	"github.com/swimd/swimd/internal/catalog"
)

// subject is something that a subscription can ask for: the members, every
// service, or one service.
type subject struct {
	members bool
	service string // empty for every service
}

// subjectsOf returns the subjects that an item falls under.
func subjectsOf(item *api.Item) []subject {
	if item.Instance == nil {
		return []subject{{members: true}}
	}
	return []subject{{}, {service: item.Instance.Service}}
}

func selectedSubjects(sel catalog.Selection) map[subject]bool {
	subjects := map[subject]bool{}
	if sel.Members {
		subjects[subject{members: true}] = true
	}
	if sel.Instances {
		for _, name := range sel.Services {
			subjects[subject{service: name}] = true
		}
		if len(sel.Services) == 0 {
			subjects[subject{}] = true
		}
	}
	return subjects
}
