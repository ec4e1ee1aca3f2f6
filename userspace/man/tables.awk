# SPDX-License-Identifier: MIT
# Restyles lowdown's tables to fit a terminal: no boxes, and only columns with long cells wrap.

/^\.TS/ { inside = 1; rows = 0; column = 1; split("", cell); split("", long); next }
!inside { print; next }
/^\.TE/ { print_table(); inside = 0; next }
/^T\{$/ { rows++; column = 1; next }
/^T\}\|T\{$/ { column++; next }
/^T\}$/ || !rows { next }
{
	gsub(/\\e\|/, "|")
	shown = cell[rows, column] = cell[rows, column] $0
	gsub(/\\f(\(..|.)/, "", shown)
	if (length(shown) > 28)
		long[column] = 1
}

function print_table(    row, i, format, line) {
	for (i = 1; i <= column; i++)
		format = format (i in long ? " lx" : " l")
	line = format
	gsub(/l/, "lb", line)
	print ".PP\n.TS\nnokeep;\n" line "\n" format "."
	for (row = 1; row <= rows; row++) {
		for (i = 1; i <= column; i++) {
			line = i in long ? "T{\n\\&" cell[row, i] "\nT}" : "\\&" cell[row, i]
			printf "%s%s", line, i < column ? "\t" : "\n"
		}
		if (row == 1)
			print "_"
	}
	print ".TE\n.sp"
}
