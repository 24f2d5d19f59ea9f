// Allfields sums a checksum of every field of an event by the user's country, so that
// no reader can skip a field.
package main

// Event declares every field of the input.
type Event struct {
	ID                       int64
	Time, Type, Trace, Agent string
	User                     struct {
		ID            int64
		Name, Country string
	}
	Request struct {
		Method, Path  string
		Status, Bytes int64
	}
	Order struct {
		Amount   float64
		Currency string
	}
	Tags []string
}

// Map emits the country and the sum of all numbers and string lengths of e.
func Map(e *Event, emit func(string, float64)) error {
	length := len(e.Time) + len(e.Type) + len(e.Trace) + len(e.Agent) + len(e.User.Name) +
		len(e.Request.Method) + len(e.Request.Path) + len(e.Order.Currency)
	for _, tag := range e.Tags {
		length += len(tag)
	}
	sum := int64(length) + e.ID + e.User.ID + e.Request.Status + e.Request.Bytes
	emit(e.User.Country, float64(sum)+e.Order.Amount)
	return nil
}

// Combine adds two checksums.
func Combine(a, b float64) float64 { return a + b }

func main() {}
