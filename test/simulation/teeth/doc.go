// Package teeth shows that the simulation fails without each safety rule. Its test takes the
// rules out of copies of the source, so the product has no switch that could.
package teeth
