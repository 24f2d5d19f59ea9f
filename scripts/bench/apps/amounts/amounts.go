// Amounts sums the column amount by the column category.
package main

// Row declares the columns that Map reads.
type Row struct {
	Category string
	Amount   float64
}

// Map emits the category and amount of row.
func Map(row *Row, emit func(string, float64)) error {
	emit(row.Category, row.Amount)
	return nil
}

// Combine adds two amounts.
func Combine(a, b float64) float64 { return a + b }

func main() {}
