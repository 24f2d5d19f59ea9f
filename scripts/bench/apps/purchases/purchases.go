// Purchases sums the order amounts of purchase events by the user's country.
package main

// Event declares the fields that Map reads.
type Event struct {
	Type  string
	User  struct{ Country string }
	Order struct{ Amount float64 }
}

// Map emits the country and amount of a purchase event.
func Map(event *Event, emit func(string, float64)) error {
	if event.Type == "purchase" {
		emit(event.User.Country, event.Order.Amount)
	}
	return nil
}

// Combine adds two amounts.
func Combine(a, b float64) float64 { return a + b }

func main() {}
