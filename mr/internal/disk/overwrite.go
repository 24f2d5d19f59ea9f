package disk

// OpenForOverwrite opens an existing file for writing at offset 0, without truncating it.
func (d Disk) OpenForOverwrite(path string) (*File, error) { return d.openForWriting(path, 0) }
