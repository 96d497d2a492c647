"""What each picture shows, worked out in a job worker. The server never imports these modules."""
